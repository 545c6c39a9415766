//! Which function a place in the text belongs to.

use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionBody, FunctionBody};
use oxc_span::{GetSpan, Span};

use crate::ranges::Ranges;
use crate::tree::Tree;

/// What runs when a function is called, apart from the defaults of its parameters.
pub struct Body<'text> {
    pub function: AstKind<'text>,
    pub span: Span,
    /// Missing where the body is an expression.
    pub block: Option<&'text FunctionBody<'text>>,
    pub can_suspend: bool,
}

impl Body<'_> {
    pub fn is_constructor(&self, tree: &Tree) -> bool {
        matches!(tree.parent(self.function), AstKind::MethodDefinition(it) if it.kind.is_constructor())
    }

    /// The offset of the first token after any opening brace.
    pub fn first_token(&self, tree: &Tree) -> u32 {
        let start = self.span.start + u32::from(self.block.is_some());
        let position = tree.tokens.partition_point(|token| token.start() < start);
        tree.tokens.get(position).map_or(start, |token| token.start())
    }

    /// Whether a name, which may be `this`, holds what the caller gave as soon as the body starts.
    pub fn receives(&self, tree: &Tree, name: &str) -> bool {
        let parameters = match self.function {
            AstKind::Function(_) if name == "this" => return !self.is_constructor(tree),
            AstKind::Function(it) => &it.params,
            AstKind::ArrowFunctionExpression(it) => &it.params,
            _ => return false,
        };
        parameters
            .items
            .iter()
            .any(|it| it.pattern.get_identifier_name().is_some_and(|it| it.as_str() == name))
    }
}

pub struct Bodies<'text> {
    /// Each comes before those inside it.
    pub all: Vec<Body<'text>>,
    pub regions: Ranges,
}

impl<'text> Bodies<'text> {
    pub fn of(tree: &Tree<'text>) -> Self {
        let body = |function: AstKind<'text>| {
            let (span, block, can_suspend) = match function {
                AstKind::Function(it) => {
                    let block = it.body.as_deref()?;
                    (block.span, Some(block), it.r#async || it.generator)
                }
                AstKind::ArrowFunctionExpression(it) => match &it.body {
                    ArrowFunctionBody::FunctionBody(block) => {
                        (block.span, Some(&**block), it.r#async)
                    }
                    expression => (expression.span(), None, it.r#async),
                },
                _ => return None,
            };
            Some(Body { function, span, block, can_suspend })
        };
        let all: Vec<Body> = tree.nodes().filter_map(|node| body(node.kind())).collect();
        Self { regions: Ranges::of_spans(all.iter().map(|body| body.span)), all }
    }

    pub fn around(&self, part: &impl GetSpan) -> Option<usize> {
        self.regions.at(part.span().start)
    }

    /// The function whose own variable is declared here. A parameter lies before the body.
    pub fn declaring(&self, tree: &Tree, symbol: oxc_semantic::SymbolId) -> Option<usize> {
        let declaration = tree.semantic.scoping().symbol_declaration(symbol);
        let mut above = tree.semantic.nodes().ancestor_kinds(declaration);
        self.of_function(above.find(|kind| kind.is_function_like())?)
    }

    pub fn of_function(&self, function: AstKind) -> Option<usize> {
        self.all.binary_search_by_key(&function.node_id(), |body| body.function.node_id()).ok()
    }
}

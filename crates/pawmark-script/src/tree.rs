//! A file's text as a checked syntax tree.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::IdentifierReference;
use oxc_parser::config::TokensParserConfig;
use oxc_parser::{ParseOptions, Parser, Token};
use oxc_semantic::{AstNode, Semantic, SemanticBuilder, SymbolId};
use oxc_span::{GetSpan, SourceType};

const MAX_BYTES: usize = 2 << 20;

/// Parsing recurses, and a tree can be as deep as its text is long. Unused stack is free.
const STACK_BYTES_PER_BYTE: usize = 4096;
const LEAST_STACK_BYTES: usize = 4 << 20;

/// Why a file counts as a whole.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is neither JavaScript nor TypeScript")]
    Language,
    #[error("it is larger than the limit of 2 MiB")]
    TooLarge,
    #[error("it is not in UTF-8")]
    Encoding,
    #[error("it cannot be parsed")]
    Syntax,
    #[error("it uses {0}, which probes do not suit")]
    Sees(&'static str),
    #[error("no source map leads from the code that runs to the file")]
    Unmapped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    JavaScript,
    TypeScript,
    /// TypeScript with JSX, which rules out `<T>value`.
    Tsx,
}

impl Dialect {
    pub fn of(path: &[u8]) -> Option<Self> {
        match path.rsplit(|byte| *byte == b'.').next()? {
            b"js" | b"cjs" | b"mjs" | b"jsx" => Some(Self::JavaScript),
            b"ts" | b"cts" | b"mts" => Some(Self::TypeScript),
            b"tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    pub fn source_type(self) -> SourceType {
        let is_typed = self != Self::JavaScript;
        SourceType::unambiguous().with_typescript(is_typed).with_jsx(self != Self::TypeScript)
    }
}

pub struct Tree<'text> {
    pub text: &'text str,
    pub semantic: Semantic<'text>,
    pub tokens: &'text [Token],
}

pub fn decode(bytes: &[u8]) -> Result<&str, Refusal> {
    if bytes.len() > MAX_BYTES {
        return Err(Refusal::TooLarge);
    }
    Ok(without_mark(str::from_utf8(bytes).map_err(|_| Refusal::Encoding)?))
}

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// An error anywhere fails the loading of a file, even in a function that never runs.
pub fn with_tree<Found>(
    text: &str,
    source_type: SourceType,
    read: impl FnOnce(&Tree) -> Result<Found, Refusal>,
) -> Result<Found, Refusal> {
    // Each level of a tree takes a sign, or a word with a space after it.
    let openers = text.bytes().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    let stack = LEAST_STACK_BYTES + openers * STACK_BYTES_PER_BYTE;
    stacker::maybe_grow(stack, stack, || {
        let allocator = Allocator::default();
        let options = ParseOptions {
            allow_return_outside_function: true,
            parse_regular_expression: true,
            ..ParseOptions::default()
        };
        let parser = Parser::new(&allocator, text, source_type).with_options(options);
        let parsed = parser.with_config(TokensParserConfig).parse();
        let builder = SemanticBuilder::new().with_check_syntax_error(true).with_build_nodes(true);
        let built = builder.build(&parsed.program);
        if parsed.panicked || parsed.diagnostics.has_errors() || built.diagnostics.has_errors() {
            return Err(Refusal::Syntax);
        }
        read(&Tree { text, semantic: built.semantic, tokens: &parsed.tokens })
    })
}

impl<'text> Tree<'text> {
    /// Each comes before those inside it.
    pub fn nodes(&self) -> impl Iterator<Item = &AstNode<'text>> {
        self.semantic.nodes().iter()
    }

    pub fn parent(&self, node: AstKind) -> AstKind<'text> {
        self.semantic.nodes().parent_kind(node.node_id())
    }

    pub fn spelling(&self, part: &impl GetSpan) -> &'text str {
        part.span().source_text(self.text)
    }

    /// `None` for a global.
    pub fn symbol(&self, name: &IdentifierReference) -> Option<SymbolId> {
        self.semantic.scoping().get_reference(name.reference_id()).symbol_id()
    }

    pub fn declared_at(&self, symbol: SymbolId) -> u32 {
        self.semantic.scoping().symbol_span(symbol).start
    }

    pub fn has_token(&self, word: &str) -> bool {
        self.text.contains(word)
            && self.tokens.iter().any(|token| self.spelling(&token.span()) == word)
    }
}

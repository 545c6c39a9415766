//! The functions of a source. A bundler wraps top-level code in functions and a minifier moves
//! functions into one another, so only the source can tell whose code a place is.

use std::collections::BTreeSet;
use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast::ast::ArrowFunctionBody;
use oxc_span::{GetSpan, Span};
use pawmark_script::{Dialect, Ranges, decode, with_tree};

use crate::text::Text;

pub struct Function {
    /// Where its parameters begin. A static block has none.
    pub parameters: Option<u32>,
    /// Without its braces, to which maps lead from the code around it.
    body: Range<u32>,
    /// Lines that stand for it, and if possible for nothing else.
    pub lines: Vec<u32>,
}

pub struct Functions {
    pub all: Vec<Function>,
    pub text: Text,
    ranges: Ranges,
}

impl Functions {
    pub fn of(file: &str, content: &str) -> Option<Self> {
        let dialect = Dialect::of(file.as_bytes())?;
        // Offsets are those of the content as it was given, with any byte order mark.
        decode(content.as_bytes()).ok()?;
        let functions = with_tree(content, dialect.source_type(), |tree| {
            let nodes: Vec<AstKind> = tree.nodes().map(|it| it.kind()).collect();
            Ok(Text::of(content).map(|text| Self::among(&nodes, text)))
        });
        functions.ok()?
    }

    fn among(nodes: &[AstKind], text: Text) -> Self {
        let range = |span: Span| text.offset_of_byte(span.start)..text.offset_of_byte(span.end);
        let (mut all, mut spans, mut edges) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (node, (parameters, body)) in nodes.iter().filter_map(|it| Some((it, parts(it)?))) {
            let (span, body) = (range(node.span()), range(body));
            edges.extend([span.start, body.start, span.end - 1].map(|it| text.line(it)));
            let parameters = parameters.map(|it| text.offset_of_byte(it));
            all.push(Function { parameters, body, lines: Vec::new() });
            spans.push(span);
        }
        let mut functions = Self { all, text, ranges: Ranges::of(&spans) };
        let mut code = vec![BTreeSet::new(); spans.len()];
        for start in nodes.iter().map(|node| node.span().start) {
            let offset = functions.text.offset_of_byte(start);
            if let Some(owner) = functions.at(offset) {
                code[owner].insert(functions.text.line(offset));
            }
        }
        for (function, code) in functions.all.iter_mut().zip(code) {
            let unshared: BTreeSet<u32> = code.difference(&edges).copied().collect();
            let lines = if unshared.is_empty() { code } else { unshared };
            let first = lines.first().copied().unwrap_or(functions.text.line(function.body.start));
            function.lines = [first].into_iter().chain(lines.last().copied()).collect();
            function.lines.dedup();
        }
        functions
    }

    /// The function whose own body holds an offset.
    pub fn at(&self, offset: u32) -> Option<usize> {
        self.ranges.at(offset).filter(|at| self.all[*at].body.contains(&offset))
    }
}

/// The start of a function's parameters, and its body.
fn parts(node: &AstKind) -> Option<(Option<u32>, Span)> {
    match node {
        AstKind::Function(it) => {
            Some((Some(it.params.span.start), it.body.as_ref()?.span.shrink(1)))
        }
        AstKind::ArrowFunctionExpression(it) => match &it.body {
            ArrowFunctionBody::FunctionBody(block) => {
                Some((Some(it.params.span.start), block.span.shrink(1)))
            }
            expression => Some((Some(it.params.span.start), expression.span())),
        },
        AstKind::StaticBlock(it) => Some((None, it.span.shrink(1))),
        _ => None,
    }
}

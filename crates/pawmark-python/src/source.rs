//! A file's bytes as the text that Python would read.

use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::TextSize;

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 500;

/// Why a file counts as a whole.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is larger than the limit of 2 MiB")]
    TooLarge,
    #[error("it is not in UTF-8")]
    Encoding,
    #[error("line {0} cannot be parsed")]
    Syntax(u32),
    #[error("an expression in it is nested deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("it uses {0}, which could see the probes")]
    Sees(&'static str),
}

pub struct Source {
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        if bytes.len() > MAX_BYTES {
            return Err(Refusal::TooLarge);
        }
        let text = str::from_utf8(bytes).map_err(|_| Refusal::Encoding)?;
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_utf8 = |name: &str| ["utf-8", "utf8", "utf_8"].contains(&&*name.to_lowercase());
        if !text.lines().take(2).filter_map(declared_encoding).all(is_utf8) {
            return Err(Refusal::Encoding);
        }
        let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        Ok(Self { text, line_starts })
    }

    pub fn parse(&self) -> Result<Vec<Stmt>, Refusal> {
        let parsed = ruff_python_parser::parse_module(&self.text);
        let parsed = parsed.map_err(|error| Refusal::Syntax(self.line(error.location.start())))?;
        let statements: Vec<Stmt> = parsed.into_syntax().body.into_iter().collect();
        let mut gauge = Gauge::default();
        gauge.visit_body(&statements);
        if gauge.is_too_deep { Err(Refusal::TooDeep) } else { Ok(statements) }
    }

    pub fn line(&self, offset: TextSize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset.to_usize()) as u32 + 1
    }
}

#[derive(Default)]
struct Gauge {
    depth: usize,
    is_too_deep: bool,
}

impl Visitor<'_> for Gauge {
    fn visit_expr(&mut self, expression: &Expr) {
        self.is_too_deep |= self.depth == MAX_DEPTH;
        if !self.is_too_deep {
            self.depth += 1;
            walk_expr(self, expression);
            self.depth -= 1;
        }
    }
}

/// As PEP 263 spells it.
fn declared_encoding(line: &str) -> Option<&str> {
    let comment = line.trim_start().strip_prefix('#')?;
    let rest = comment.split("coding").skip(1).find_map(|rest| rest.strip_prefix([':', '=']))?;
    rest.trim_start().split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it)).next()
}

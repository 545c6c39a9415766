//! What a function's body does to its module without running, by way of a transform.

use std::collections::BTreeSet;

use oxc_ast::AstKind;

use crate::tree::{Dialect, Refusal, Tree};

/// Calls that Vite or Vitest moves to the top of the module, or resolves while it transforms.
const LIFTED: [&str; 5] = ["vi.mock", "vi.unmock", "vi.hoisted", "vitest.mock", "import.meta.glob"];

/// Code that has these words may depend on the columns of its own text.
const SEES_POSITIONS: [&str; 4] = [
    "toMatchInlineSnapshot",
    "toThrowErrorMatchingInlineSnapshot",
    "getColumnNumber",
    "columnNumber",
];

pub fn check(tree: &Tree) -> Result<(), Refusal> {
    let is_macro = |kind| {
        let AstKind::StringLiteral(it) = kind else { return false };
        it.value.ends_with(".macro") || it.value.ends_with("/macro")
    };
    if tree.nodes().any(|node| is_macro(node.kind())) {
        return Err(Refusal::Sees("a macro"));
    }
    SEES_POSITIONS
        .into_iter()
        .find(|word| tree.has_token(word))
        .map(Refusal::Sees)
        .map_or(Ok(()), Err)
}

/// These count with the top-level code, wherever they stand.
pub fn traits(tree: &Tree, dialect: Dialect) -> BTreeSet<String> {
    let scoping = tree.semantic.scoping();
    let comments = tree.semantic.comments().iter().map(|comment| tree.spelling(&comment.span));
    let pragmas =
        comments.filter(|it| ["@jsx", "@flow", "@vite"].iter().any(|tag| it.contains(tag)));
    let mut traits: BTreeSet<String> = pragmas.map(|it| it.replace('\r', "")).collect();
    for node in tree.nodes() {
        let kind = node.kind();
        traits.extend(match kind {
            AstKind::ImportExpression(it) => Some(tree.spelling(it).into()),
            AstKind::CallExpression(it) if LIFTED.contains(&tree.spelling(&it.callee)) => {
                Some(tree.spelling(it).into())
            }
            // TypeScript drops an import that only types use.
            AstKind::IdentifierReference(it) if dialect != Dialect::JavaScript => {
                let is_import =
                    tree.symbol(it).is_some_and(|it| scoping.symbol_flags(it).is_import());
                let is_value = scoping.get_reference(it.reference_id()).is_value();
                (is_import && is_value).then(|| format!("uses {}", it.name))
            }
            // Syntax that needs an import, or that the runtime or a transform may not know.
            AstKind::JSXElement(_)
            | AstKind::JSXFragment(_)
            | AstKind::Decorator(_)
            | AstKind::ImportMeta(_)
            | AstKind::AccessorProperty(_)
            | AstKind::TSEnumDeclaration(_) => Some(format!("{:?}", kind.ty())),
            AstKind::VariableDeclaration(it) if it.kind.is_using() => Some("using".into()),
            AstKind::RegExpLiteral(it) => {
                let text = tree.spelling(it);
                let is_new = text.rsplit('/').next().is_some_and(|flags| flags.contains('v'))
                    || ["(?i", "(?m", "(?s", "(?-"].iter().any(|group| text.contains(group));
                is_new.then(|| text.into())
            }
            _ => None,
        });
    }
    traits
}

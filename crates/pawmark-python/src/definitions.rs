//! Takes the body out of each function, so that no body is part of another unit.

use std::cell::RefCell;
use std::mem;

use pawmark_core::code::join;
use ruff_python_ast::helpers::is_docstring_stmt;
use ruff_python_ast::visitor::transformer::{self, Transformer};
use ruff_python_ast::{self as ast, AtomicNodeIndex, Expr, Parameters, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::locals::Locals;

pub const LAMBDA: &str = "<lambda>";

#[derive(Default)]
pub struct Definition {
    pub qualified: String,
    pub name: String,
    pub offset: TextSize,
    pub body_offset: TextSize,
    pub parameters: Parameters,
    pub decorators: Vec<Expr>,
    /// Empty for a function that gets no probe, whose body stays where it was.
    pub body: Vec<Stmt>,
    pub parent: Option<usize>,
    pub is_method: bool,
    pub resumes: bool,
    pub locals: Locals,
}

impl Definition {
    pub fn is_probed(&self) -> bool {
        !self.body.is_empty()
    }

    pub fn owner(&self) -> &str {
        self.qualified.split('.').next().unwrap_or_default()
    }

    pub fn first_parameter(&self) -> Option<&str> {
        let mut positional = self.parameters.posonlyargs.iter().chain(&self.parameters.args);
        positional.next().map(|first| first.parameter.name.as_str())
    }
}

/// A definition and those around it, the innermost first, each with its position.
pub fn nesting(all: &[Definition], innermost: usize) -> impl Iterator<Item = (usize, &Definition)> {
    std::iter::successors(Some(innermost), |at| all[*at].parent).map(|at| (at, &all[at]))
}

#[derive(Clone, Copy)]
struct Detacher<'run> {
    found: &'run RefCell<Vec<Definition>>,
    prefix: &'run str,
    parent: Option<usize>,
    in_class: bool,
    /// Annotations can be kept as text, which would show a probe.
    in_annotation: bool,
}

pub fn detach(statements: &mut [Stmt]) -> Vec<Definition> {
    let found = RefCell::default();
    let top =
        Detacher { found: &found, prefix: "", parent: None, in_class: false, in_annotation: false };
    for statement in statements {
        let target = match statement {
            Stmt::Assign(assignment) => assignment.targets[0].as_name_expr(),
            Stmt::AnnAssign(assignment) => assignment.target.as_name_expr(),
            _ => None,
        };
        let prefix = target.map(|name| name.id.to_string()).unwrap_or_default();
        Detacher { prefix: &prefix, ..top }.visit_stmt(statement);
    }
    found.into_inner()
}

impl Detacher<'_> {
    /// Returns whether it is a generator.
    fn add(&self, mut definition: Definition) -> bool {
        let position = self.found.borrow().len();
        self.found.borrow_mut().push(Definition::default());
        definition.qualified = join(self.prefix, &definition.name);
        (definition.parent, definition.is_method) = (self.parent, self.in_class);
        let prefix = &definition.qualified;
        Detacher { prefix, parent: Some(position), in_class: false, ..*self }
            .visit_body(&mut definition.body);
        definition.locals = Locals::of(&definition.parameters, &definition.body);
        let yields = definition.locals.yields;
        definition.resumes |= yields || definition.locals.defers;
        self.found.borrow_mut()[position] = definition;
        yields
    }

    fn detach_function(&self, function: &mut ast::StmtFunctionDef) {
        // Some libraries tell a stub by its bytecode.
        let is_idle = |it: &Stmt| match it {
            Stmt::Expr(statement) => statement.value.is_literal_expr(),
            _ => it.is_pass_stmt(),
        };
        let is_stub = function.body.iter().all(is_idle);
        let start = usize::from(function.body.first().is_some_and(is_docstring_stmt));
        let first = function.body.get(start).or(function.body.first());
        let body_offset = first.map_or(function.start(), Ranged::start);
        let body = if is_stub { Vec::new() } else { function.body.drain(start..).collect() };
        let yields = {
            let kept = mem::take(&mut function.body);
            let mut header = Stmt::FunctionDef(function.clone());
            transformer::walk_stmt(self, &mut header);
            *function = ast::StmtFunctionDef { body: kept, ..header.expect_function_def_stmt() };
            self.add(Definition {
                name: function.name.to_string(),
                offset: function.name.start(),
                body_offset,
                parameters: (*function.parameters).clone(),
                decorators: function
                    .decorator_list
                    .iter()
                    .map(|it| it.expression.clone())
                    .collect(),
                resumes: function.is_async,
                body,
                ..Definition::default()
            })
        };
        // Calling a generator runs none of its body, so the header must show that it is one.
        if !is_stub {
            function.body.push(statement_of(placeholder(yields)));
        }
    }

    fn detach_lambda(&self, lambda: &mut ast::ExprLambda) {
        if let Some(parameters) = &mut lambda.parameters {
            self.visit_parameters(parameters);
        }
        let mut definition = Definition {
            name: LAMBDA.into(),
            offset: lambda.start(),
            body_offset: lambda.body.start(),
            parameters: lambda.parameters.as_deref().cloned().unwrap_or_default(),
            ..Definition::default()
        };
        if self.in_annotation {
            self.visit_expr(&mut lambda.body);
            self.add(definition);
        } else {
            let body = mem::replace(&mut *lambda.body, placeholder(false));
            definition.body.push(statement_of(body));
            *lambda.body = placeholder(self.add(definition));
        }
    }
}

impl Transformer for Detacher<'_> {
    fn visit_stmt(&self, statement: &mut Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.detach_function(function),
            Stmt::ClassDef(class) => {
                let prefix = &join(self.prefix, &class.name);
                transformer::walk_stmt(&Detacher { prefix, in_class: true, ..*self }, statement);
            }
            _ => transformer::walk_stmt(self, statement),
        }
    }

    fn visit_annotation(&self, annotation: &mut Expr) {
        Detacher { in_annotation: true, ..*self }.visit_expr(annotation);
    }

    fn visit_expr(&self, expression: &mut Expr) {
        match expression {
            Expr::Lambda(lambda) => self.detach_lambda(lambda),
            _ => transformer::walk_expr(self, expression),
        }
    }
}

fn placeholder(value: bool) -> Expr {
    ast::ExprBooleanLiteral { value, ..Default::default() }.into()
}

fn statement_of(value: Expr) -> Stmt {
    let (node_index, range) = (AtomicNodeIndex::NONE, TextRange::default());
    ast::StmtExpr { node_index, range, value: value.into() }.into()
}

//! Recognises the statement of an `atomic` construct.

use warpline_c_facts::{Expression, ExpressionId, ExpressionKind};
use warpline_omp_syntax::text::Tokens;
use warpline_omp_syntax::{AtomicForm, AtomicKind, Leaf};

use crate::planner::Planner;
use crate::{Planned, Step};

/// What becomes of the location `x`.
#[derive(Clone, Debug)]
pub enum Change {
    None,
    /// `x = value`
    Store(Tokens),
    /// `x = x operator operand`, or `x = operand operator x`. No operand is 1.
    Operate {
        operator: String,
        operand: Option<Tokens>,
        is_reversed: bool,
        /// The operand is the `a - b` of `x + a - b`, and is worked out in the type that it has there.
        is_regrouped: bool,
    },
    /// `x = value`, where the value mentions `x` in some other way. These are its parts between the mentions.
    Recompute(Vec<Tokens>),
    /// `if (x relation operand) x = value`. No value is the operand itself.
    Compare {
        relation: &'static str,
        operand: Compared,
        value: Option<Compared>,
    },
}

#[derive(Clone, Debug)]
pub struct Compared {
    pub tokens: Tokens,
    /// It is the constant 0, which alone converts to a pointer.
    pub is_null: bool,
}

impl Compared {
    fn of(value: &Expression) -> Self {
        Compared {
            tokens: value.tokens.clone(),
            is_null: value.kind == ExpressionKind::Constant && value.value == Some(0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Captured {
    Old,
    New,
    /// The old value, only if the comparison fails.
    OnFailure,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub location: Expression,
    pub change: Change,
    pub capture: Option<(Tokens, Captured)>,
    /// Where the result of the comparison goes.
    pub result: Option<Tokens>,
}

const OPERATORS: [&str; 10] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];
const RELATIONS: [(&str, &str); 5] =
    [("<", ">"), (">", "<"), ("<=", ">="), (">=", "<="), ("==", "==")];

fn plain(location: &Expression, change: Change) -> Operation {
    Operation { location: location.clone(), change, capture: None, result: None }
}

fn is_same(first: &Expression, second: &Expression) -> bool {
    first.identity == second.identity
        || first.variable.is_some() && first.variable == second.variable
}

impl<'a> Planner<'a, '_> {
    pub fn atomic(&mut self, leaf: &Leaf) -> Planned<Step> {
        let (mut form, body) = (AtomicForm::of(&leaf.clauses), self.site.body.clone());
        form.order = form.order.or(self.declared.atomic_order);
        let operation = self.operation(form, &self.unit.statements(body.clone()));
        let operation =
            operation.filter(|_| self.sites.within(&body).is_empty()).ok_or_else(|| {
                let example = match form {
                    AtomicForm { compare: true, .. } => "if (x < value) { x = value; }",
                    AtomicForm { capture: true, .. } => "v = x++;",
                    AtomicForm { kind: AtomicKind::Update, .. } => "x += value;",
                    _ => "v = x;",
                };
                error_at!(
                    self.source.span(body.clone()),
                    "this statement is not of a form that the `atomic` directive takes"
                )
                .help(format!("write it as in `{example}`"))
            })?;
        Ok(Step::Atomic { form, operation })
    }

    /// `statements` are those of the construct's block, or its only one.
    fn operation(&self, form: AtomicForm, statements: &[Tokens]) -> Option<Operation> {
        let stored = |statement: &Tokens| {
            self.assignment(statement)
                .map(|(location, value)| plain(location, Change::Store(value.tokens.clone())))
        };
        match (form.kind, form.capture, statements) {
            (AtomicKind::Read, _, [only]) => {
                let (variable, location) = self.assignment(only)?;
                Some(Operation {
                    capture: Some((variable.tokens.clone(), Captured::Old)),
                    ..plain(location, Change::None)
                })
            }
            (AtomicKind::Write, false, [only]) => stored(only),
            (_, false, [only]) => self.changing(form, only),
            (_, true, [only]) if self.source.word(only.start) == "if" => {
                self.changing(form, only).filter(|it| it.capture.is_some())
            }
            (_, true, [only]) => {
                let (variable, update) = self.assignment(only)?;
                let when = if update.kind == ExpressionKind::Postfix {
                    Captured::Old
                } else {
                    Captured::New
                };
                Some(Operation {
                    capture: Some((variable.tokens.clone(), when)),
                    ..self.update(form, update)?
                })
            }
            (_, _, [first, second]) => {
                let capturing = |read: &Tokens, update: &Tokens, when| {
                    let (variable, location) = self.assignment(read)?;
                    let operation = self.changing(form, update).or_else(|| stored(update))?;
                    let capture = Some((variable.tokens.clone(), when));
                    is_same(location, &operation.location)
                        .then_some(Operation { capture, ..operation })
                };
                capturing(first, second, Captured::Old)
                    .or_else(|| capturing(second, first, Captured::New))
                    .or_else(|| self.with_result(first, second).filter(|_| form.compare))
            }
            _ => None,
        }
    }

    /// The expression that is all of a statement.
    fn formula(&self, statement: &Tokens) -> Option<&'a Expression> {
        let [only] = &self.unit.statements(statement.clone())[..] else { return None };
        self.facts.formula_at(only.start)
    }

    fn sides(
        &self,
        expression: &'a Expression,
    ) -> Option<(&'a str, &'a Expression, &'a Expression)> {
        let (operator, left, right) = self.binary(expression)?;
        Some((operator, self.operand(left), self.operand(right)))
    }

    fn operand(&self, id: ExpressionId) -> &'a Expression {
        self.facts.expression(id)
    }

    fn assignment(&self, statement: &Tokens) -> Option<(&'a Expression, &'a Expression)> {
        let ("=", left, right) = self.sides(self.formula(statement)?)? else { return None };
        Some((left, right))
    }

    fn changing(&self, form: AtomicForm, statement: &Tokens) -> Option<Operation> {
        match self.source.word(statement.start) {
            "if" if form.compare => {
                self.guarded(statement, self.facts.formula_at(statement.start + 2)?)
            }
            _ => self.update(form, self.formula(statement)?),
        }
    }

    fn update(&self, form: AtomicForm, update: &'a Expression) -> Option<Operation> {
        let operate = |operator: &str, operand, is_reversed| Change::Operate {
            operator: operator.to_owned(),
            operand,
            is_reversed,
            is_regrouped: false,
        };
        if matches!(update.operator.as_str(), "++" | "--") && !form.compare {
            return Some(plain(
                self.operand(update.operands[0]),
                operate(&update.operator[1..], None, false),
            ));
        }
        let (operator, location, value) = self.sides(update)?;
        let change = match operator.strip_suffix('=')? {
            "" if form.compare => self.choice(location, value)?,
            "" => match (self.operand_after(location, value), self.sides(value)) {
                (Some((operator, operand)), sides) => Change::Operate {
                    operator: operator.to_owned(),
                    operand: Some(operand),
                    is_reversed: false,
                    is_regrouped: sides.is_some_and(|(_, left, _)| !is_same(left, location)),
                },
                (_, Some((operator, left, right)))
                    if is_same(right, location) && OPERATORS.contains(&operator) =>
                {
                    operate(operator, Some(left.tokens.clone()), true)
                }
                _ => Change::Recompute(self.parts_between(location, value)?),
            },
            operator if OPERATORS.contains(&operator) && !form.compare => {
                operate(operator, Some(value.tokens.clone()), false)
            }
            _ => return None,
        };
        Some(plain(location, change))
    }

    /// The parts of a value between the places at which it spells the location, if it does.
    fn parts_between(&self, location: &Expression, value: &Expression) -> Option<Vec<Tokens>> {
        let (wanted, end) = (self.source.words(location.tokens.clone()), value.tokens.end);
        let (mut parts, mut start) = (Vec::new(), value.tokens.start);
        for at in value.tokens.clone() {
            let is_member = matches!(self.source.word(at - 1), "." | "->" | "::");
            if at >= start
                && !is_member
                && self.source.words(at..end.min(at + wanted.len())) == wanted
            {
                parts.push(std::mem::replace(&mut start, at + wanted.len())..at);
            }
        }
        parts.push(start..end);
        (parts.len() > 1).then_some(parts)
    }

    /// The operator and the operand of `x operator operand`, where `x + a - b` counts as `x + (a - b)`.
    fn operand_after(
        &self,
        location: &Expression,
        value: &'a Expression,
    ) -> Option<(&'a str, Tokens)> {
        let (operator, left, right) = self.sides(value).filter(|it| OPERATORS.contains(&it.0))?;
        if is_same(left, location) {
            return Some((operator, right.tokens.clone()));
        }
        let (first, inner) = self
            .operand_after(location, left)
            .filter(|_| left.tokens.start == value.tokens.start)?;
        let regroups = first == operator && matches!(first, "+" | "*" | "&" | "|" | "^")
            || (first, operator) == ("+", "-");
        let before = self.source.outermost(value.tokens.start..inner.start);
        let symbol = before.filter(|&at| self.source.word(at) == first).last()?;
        regroups.then_some((first, symbol + 1..value.tokens.end))
    }

    /// `if (test) location = value`
    fn comparison(
        &self,
        location: &Expression,
        test: &'a Expression,
        value: &Expression,
    ) -> Option<Change> {
        let (operator, left, right) = self.sides(test)?;
        let &(relation, mirrored) = RELATIONS.iter().find(|each| each.0 == operator)?;
        let (relation, operand) = if is_same(left, location) {
            (relation, right)
        } else {
            is_same(right, location).then_some((mirrored, left))?
        };
        let value = (!is_same(operand, value)).then(|| Compared::of(value));
        Some(Change::Compare { relation, operand: Compared::of(operand), value })
    }

    /// `test ? value : location`
    fn choice(&self, location: &Expression, choice: &'a Expression) -> Option<Change> {
        let (ExpressionKind::Conditional, &[test, value, kept]) =
            (choice.kind, &choice.operands[..])
        else {
            return None;
        };
        self.comparison(location, self.operand(test), self.operand(value))
            .filter(|_| is_same(self.operand(kept), location))
    }

    /// `if (...) x = value; else v = x;`, with or without the `else`.
    fn guarded(&self, statement: &Tokens, test: &'a Expression) -> Option<Operation> {
        let branches =
            self.source.split(self.source.after(statement.start + 1)..statement.end, "else");
        let (location, value) = self.assignment(&branches[0])?;
        let capture = match &branches[1..] {
            [] => None,
            [otherwise] => {
                let (variable, _) =
                    self.assignment(otherwise).filter(|(_, read)| is_same(read, location))?;
                Some((variable.tokens.clone(), Captured::OnFailure))
            }
            _ => return None,
        };
        Some(Operation { capture, ..plain(location, self.comparison(location, test, value)?) })
    }

    /// `r = x == e; if (r) ...`
    fn with_result(&self, first: &Tokens, second: &Tokens) -> Option<Operation> {
        let (result, test) = self.assignment(first)?;
        let is_tested = self.source.word(second.start) == "if"
            && is_same(self.facts.formula_at(second.start + 2)?, result);
        is_tested.then_some(Operation {
            result: Some(result.tokens.clone()),
            ..self.guarded(second, test)?
        })
    }
}

//! Takes apart the head of a loop in canonical form.

use warpline_c_facts::{
    Expression, ExpressionId, ExpressionKind, LoopHead, Shape, Sort, Usage, VariableId,
};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::text::Tokens;

use crate::planner::Planner;
use crate::{Planned, Subject};

/// `for (counter = first; counter relation bound; counter += step)`
#[derive(Clone, Debug)]
pub struct Counted {
    pub counter: Subject,
    /// Where the head first names the counter.
    pub token: usize,
    pub place: CounterPlace,
    pub counter_type: CounterType,
    /// An unsigned counter that is tested with `!=` may pass its type's end.
    pub may_wrap: bool,
    /// In a declaration, this is the initialiser with its `=` or its brackets.
    pub first: Tokens,
    /// With the counter on its left.
    pub relation: &'static str,
    pub bound: Tokens,
    /// Their sum is the step.
    pub step: Vec<Term>,
    /// The levels of the nest, innermost first, that must be run to find this loop's greatest count, and
    /// whether the two ends of each are enough. There are none in a rectangular nest.
    pub walked: Vec<(usize, bool)>,
    /// The initialiser and the bound, and then the terms of the step.
    pub(crate) expressions: Vec<ExpressionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterPlace {
    /// The head declares it.
    Head,
    /// The same, and the code between the loops uses its name for something else.
    HeadWithNamesake,
    /// It is declared before the construct.
    Outside,
    /// It is declared between the loops of the nest.
    Between,
}

/// How the type of a counter can be named before its loop.
#[derive(Clone, Debug)]
pub enum CounterType {
    Keywords(String),
    /// The counter is declared outside.
    OfVariable,
    /// That of this value.
    Deduced(Tokens),
    /// Its declaration has these tokens besides its name.
    Written(Vec<usize>),
}

#[derive(Clone, Debug)]
pub struct Term {
    pub is_subtracted: bool,
    /// Absent for the 1 of `++` and `--`.
    pub tokens: Option<Tokens>,
}

const RELATIONS: [(&str, &str); 5] =
    [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<="), ("!=", "!=")];

/// Each is subtracted or not, and is absent for 1.
type Terms = Vec<(bool, Option<ExpressionId>)>;

impl<'a> Planner<'a, '_> {
    /// The operator and the operands of a binary expression.
    pub fn binary(
        &self,
        expression: &'a Expression,
    ) -> Option<(&'a str, ExpressionId, ExpressionId)> {
        let (ExpressionKind::Binary, &[left, right]) = (expression.kind, &expression.operands[..])
        else {
            return None;
        };
        Some((&expression.operator, left, right))
    }

    /// The variable that a head sets, the token that names it, and its first value.
    pub fn counter_of(&self, head: &LoopHead) -> Option<(VariableId, usize, ExpressionId)> {
        let initialisation = head.initialisation?;
        if let Some(id) = head.declared {
            return Some((id, self.facts.variable(id).declared_at, initialisation));
        }
        let (_, counter, first) =
            self.binary(self.facts.expression(initialisation)).filter(|it| it.0 == "=")?;
        let token = self.facts.expression(counter).tokens.start;
        let used = self
            .facts
            .reference_at(token)
            .filter(|used| used.tokens == self.facts.expression(counter).tokens)?;
        Some((used.variable, token, first))
    }

    fn names(&self, expression: ExpressionId, id: VariableId) -> bool {
        let tokens = &self.facts.expression(expression).tokens;
        self.facts
            .reference_at(tokens.start)
            .is_some_and(|used| used.variable == id && used.tokens == *tokens)
    }

    pub fn depends_on(&self, tokens: &Tokens, id: VariableId) -> bool {
        self.facts.uses_of(id, tokens).any(|used| used.usage != Usage::Unevaluated)
    }

    /// `tokens` run from `for` to the closing parenthesis.
    pub fn counted(&self, tokens: &Tokens) -> Planned<Counted> {
        let refuse = |part: &Tokens, message: &str, help: &str| {
            error_at!(
                self.source.span(if part.is_empty() { tokens.clone() } else { part.clone() }),
                "this loop is not in canonical form: {message}"
            )
            .help(format!("write it as in `{help}`"))
        };
        let parts = self.source.split(self.source.inside(tokens.start + 1), ";");
        let (Some(head), [initialisation, test, increment]) =
            (self.facts.loop_at(tokens.start), &parts[..])
        else {
            return Err(refuse(tokens, "it needs three parts", "for (int i = 0; i < n; i++)"));
        };
        let (id, token, first) = self
            .counter_of(head)
            .ok_or_else(|| refuse(initialisation, "it must set one counter", "int i = 0"))?;
        let variable = self.facts.variable(id).clone();
        let counter = match self.facts.reference_at(token) {
            Some(used) => self.unit.subject(used),
            None => Subject { spelling: variable.name.clone(), id: Some(id), variable },
        };
        let name = &counter.spelling;
        let (relation, bound) =
            head.test.and_then(|test| self.test(test, id)).ok_or_else(|| {
                refuse(
                    test,
                    &format!("it must compare `{name}` with one bound"),
                    &format!("{name} < n"),
                )
            })?;
        let terms = head.increment.and_then(|increment| self.increment(increment, id)).ok_or_else(
            || {
                refuse(
                    increment,
                    &format!("it must add a fixed step to `{name}`"),
                    &format!("{name} += step"),
                )
            },
        )?;
        self.check_counter(id, tokens, token)?;
        let expressions: Vec<_> =
            [first, bound].into_iter().chain(terms.iter().filter_map(|it| it.1)).collect();
        let tokens_of = |id| self.facts.expression(id).tokens.clone();
        if let Some(part) =
            expressions[1..].iter().map(|&it| tokens_of(it)).find(|part| self.depends_on(part, id))
        {
            return Err(refuse(
                &part,
                &format!("this must not depend on `{name}`"),
                &format!("{name} < n; {name} += step"),
            ));
        }
        let steps = || expressions[2..].iter().map(|&it| self.facts.expression(it));
        if steps().any(|it| it.sort == Sort::Floating)
            || terms.len() == 1
                && steps().any(|it| it.kind == ExpressionKind::Constant && it.value == Some(0))
        {
            return Err(refuse(
                increment,
                "its step must be an integer other than 0",
                &format!("{name} += 2"),
            ));
        }
        if self.moves_away(relation, &terms) {
            return Err(refuse(
                increment,
                "the counter moves away from its bound",
                &format!("{name} < n; {name}++"),
            ));
        }
        let (place, first) = if head.declared.is_some() {
            let mut rest = self.source.outermost(initialisation.clone()).filter(|&at| at > token);
            let start = rest.find(|&at| matches!(self.source.word(at), "=" | "(" | "{"));
            (CounterPlace::Head, start.unwrap_or(initialisation.end)..initialisation.end)
        } else if self.site.body.contains(&counter.variable.declared_at) {
            (CounterPlace::Between, tokens_of(first))
        } else {
            (CounterPlace::Outside, tokens_of(first))
        };
        let step = terms
            .iter()
            .map(|&(is_subtracted, term)| Term { is_subtracted, tokens: term.map(tokens_of) })
            .collect();
        Ok(Counted {
            counter_type: self.counter_type(&counter, place, token, &first),
            may_wrap: matches!(counter.variable.shape(), Shape::Integer | Shape::Dependent)
                && relation == "!=",
            counter,
            token,
            place,
            first,
            relation,
            bound: tokens_of(bound),
            step,
            walked: Vec::new(),
            expressions,
        })
    }

    /// The head has these tokens, and names the counter `at` one of them.
    fn check_counter(&self, id: VariableId, head: &Tokens, at: usize) -> Planned {
        let refusal = self.facts.instances_in(id, head).find_map(|it| match it.sort {
            Sort::Floating | Sort::Complex => Some(Diagnostic::error(
                "a loop's counter must be an integer, a pointer or an iterator",
            )),
            Sort::WideInteger => Some(Diagnostic::unsupported(
                "a loop's counter of more than 64 bits is not supported",
            )),
            _ => None,
        });
        refusal.map_or(Ok(()), |error| Err(error.at(self.source.span_at(at))))
    }

    fn counter_type(
        &self,
        Subject { variable, .. }: &Subject,
        place: CounterPlace,
        token: usize,
        first: &Tokens,
    ) -> CounterType {
        let source = self.source;
        match (&variable.built_in_type, place) {
            (Some(keywords), _) => CounterType::Keywords(keywords.clone()),
            (None, CounterPlace::Outside) => CounterType::OfVariable,
            (None, CounterPlace::Between) => CounterType::Keywords("long".into()),
            _ if variable.is_deduced => {
                let value = first.start + usize::from(source.word(first.start) == "=")..first.end;
                CounterType::Deduced(source.unwrapped(value, "{"))
            }
            _ => {
                let is_of_type = |at: &usize| *at != token && !self.declared.registers.contains(at);
                CounterType::Written(
                    (variable.declaration.start..first.start).filter(is_of_type).collect(),
                )
            }
        }
    }

    /// test = counter relation bound | bound relation counter
    fn test(
        &self,
        test: ExpressionId,
        counter: VariableId,
    ) -> Option<(&'static str, ExpressionId)> {
        let (operator, left, right) = self.binary(self.facts.expression(test))?;
        let &(relation, mirrored) = RELATIONS.iter().find(|each| each.0 == operator)?;
        match self.names(left, counter) {
            true => Some((relation, right)),
            false => self.names(right, counter).then_some((mirrored, left)),
        }
    }

    /// increment = "++" | "--" on the counter | counter ("+=" | "-=") step
    ///           | counter "=" counter (("+" | "-") term)+ | counter "=" step "+" counter
    fn increment(&self, increment: ExpressionId, counter: VariableId) -> Option<Terms> {
        let increment = self.facts.expression(increment);
        if increment.kind == ExpressionKind::Cast {
            return self.increment(increment.operands[0], counter);
        }
        self.names(*increment.operands.first()?, counter).then_some(())?;
        match (increment.operator.as_str(), &increment.operands[1..]) {
            (operator @ ("++" | "--"), _) => Some(vec![(operator == "--", None)]),
            (operator @ ("+=" | "-="), &[step]) => Some(vec![(operator == "-=", Some(step))]),
            ("=", &[sum]) => self.terms_beside(sum, counter).filter(|terms| !terms.is_empty()),
            _ => None,
        }
    }

    fn terms_beside(&self, sum: ExpressionId, counter: VariableId) -> Option<Terms> {
        if self.names(sum, counter) {
            return Some(Vec::new());
        }
        match self.binary(self.facts.expression(sum))? {
            ("+", step, right) if self.names(right, counter) => Some(vec![(false, Some(step))]),
            (operator @ ("+" | "-"), left, term) => Some(
                [self.terms_beside(left, counter)?, vec![(operator == "-", Some(term))]].concat(),
            ),
            _ => None,
        }
    }

    /// Whether a step that is written as one number has the wrong sign.
    fn moves_away(&self, relation: &str, terms: &Terms) -> bool {
        let &[(is_subtracted, term)] = &terms[..] else { return false };
        let is_positive = |it: &Expression| {
            it.kind == ExpressionKind::Constant && it.value.is_some_and(|value| value > 0)
        };
        term.is_none_or(|term| is_positive(self.facts.expression(term)))
            && relation != "!="
            && relation.starts_with('<') == is_subtracted
    }

    /// Whether the distance between a loop's limits surely only grows or only shrinks with a counter.
    pub fn is_monotonic(&self, counted: &Counted, counter: VariableId) -> bool {
        let limits = [0, 1].map(|index| self.facts.expression(counted.expressions[index]));
        // Two limits that are each rounded may move together unevenly.
        let both_move = limits.iter().all(|limit| self.depends_on(&limit.tokens, counter));
        let is_exact = |limit: &Expression| matches!(limit.shape, Shape::Integer | Shape::Pointer);
        limits.iter().all(|limit| self.is_linear(limit, counter) && (!both_move || is_exact(limit)))
    }

    fn is_linear(&self, expression: &Expression, counter: VariableId) -> bool {
        let operands = expression.operands.iter().map(|&id| self.facts.expression(id));
        let mut moving = operands.filter(|operand| self.depends_on(&operand.tokens, counter));
        let keeps_lines = match (expression.kind, expression.operator.as_str()) {
            _ if !self.depends_on(&expression.tokens, counter) => return true,
            (ExpressionKind::Variable, _)
            | (ExpressionKind::Binary | ExpressionKind::Prefix, "+" | "-") => true,
            (ExpressionKind::Binary, "*") => moving.clone().count() == 1,
            _ => false,
        };
        keeps_lines && moving.all(|operand| self.is_linear(operand, counter))
    }
}

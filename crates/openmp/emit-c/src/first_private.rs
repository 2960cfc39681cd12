//! Names each firstprivate scalar and its original, so that a checked build can find lost writes to it.

use warpline_abi::outline::Outline;
use warpline_c_facts::Shape;
use warpline_omp_plan::{Categories, Task};
use warpline_omp_syntax::ClauseName;

use crate::Generator;
use crate::names::Named;
use crate::writer::quoted;

impl Generator<'_> {
    /// `sides` are lvalues for the copy and the original, where each is visible.
    pub(crate) fn note_copy(&mut self, named: &Named, sides: [Option<&str>; 2], is_listed: bool) {
        let (shape, lvalue) = (named.variable.shape(), sides[0].or(sides[1]).unwrap_or_default());
        let size = match shape {
            _ if named.variable.is_const
                || named.variable.is_constant
                || named.variable.is_bit_field
                || named.variable.is_pack =>
            {
                return;
            }
            Shape::Dependent => {
                format!("(__is_scalar(__typeof__({lvalue})) ? sizeof({lvalue}) : 0)")
            }
            _ if shape.is_scalar_or_pointer() => format!("sizeof({lvalue})"),
            _ => return,
        };
        let [copy, original] = sides.map(|it| it.map_or("0".to_owned(), |it| self.raw_address(it)));
        let (name, is_listed) = (quoted(&named.spelling), u32::from(is_listed));
        statement!(self, Outline::FirstPrivate, copy, original, name, size, is_listed);
    }

    /// Runs once in a task's creator, and once `inside` the task.
    pub(crate) fn note_carried(&mut self, task: &Task, is_inside: bool) {
        for (subject, _) in task.carried.iter().filter(|it| it.1 == Categories::ALL) {
            if task.sharing.privates.iter().any(|it| it.is_last && it.subject.is(subject)) {
                continue;
            }
            let is_listed = task.leaf.clauses.iter().any(|clause| match clause.name() {
                ClauseName::Firstprivate => {
                    clause.kind.items().iter().any(|it| it.text == subject.spelling)
                }
                name => name == ClauseName::Default,
            });
            let named = self.named(subject);
            let sides = [is_inside, !is_inside].map(|it| it.then_some(&*named.code));
            self.note_copy(&named, sides, is_listed);
        }
    }
}

//! Creates a task with its own copies of some variables, which lie in the task's storage.

use warpline_abi::markers::{Marker, task_flags};
use warpline_abi::outline::{Outline, Role};
use warpline_omp_plan::Subject;

use crate::Generator;
use crate::names::Named;
use crate::task::Scheduling;
use crate::types::{alignment_of, declaration_like};

/// The alignment of a task's storage, and the least of each copy in it.
const SLOT_ALIGNMENT: u32 = 16;

/// Code for the address of the copy at an offset. One that needs more alignment has room to move.
fn slot(storage: &str, offset: &str, named: &Named) -> String {
    let (start, alignment) = (format!("{storage} + {offset}"), alignment_of(named));
    format!(
        "({start} + ({alignment} > {SLOT_ALIGNMENT} ? -(unsigned long)({start}) % {alignment} : 0))"
    )
}

impl Generator<'_> {
    /// Copies a parameter pack to one variable, which a task can copy in its turn.
    pub(crate) fn hold_pack(&mut self, name: &str) -> String {
        let holder = self.fresh("pack");
        code!(
            self,
            "auto {holder} = [{name}...](auto &&__omp_use) mutable {{ __omp_use({name}...); }};"
        );
        holder
    }

    /// Creates a task in the current frame. It gets its own copy of each of `copied`, made now.
    pub(crate) fn create_task(
        &mut self,
        scheduling: &Scheduling,
        constants: &[Subject],
        copied: &[Named],
        inside: impl FnOnce(&mut Self),
    ) {
        let mut copied = Vec::from_iter(copied);
        // The offsets of the others are then constants.
        copied.sort_by_key(|named| named.variable.is_variable_length);
        let has_cleanup = self.has_cleanup(&copied);
        let offsets = self.slot_offsets(&copied, &has_cleanup);
        let block = self.number();
        let flags =
            format!("{} | ({has_cleanup} ? {} : 0)", scheduling.flags, task_flags::HAS_CLEANUP);
        let size = &offsets[copied.len()];
        let allocation =
            call!(Marker::TaskNew, call!(Outline::Region, block), size, flags, scheduling.priority);
        let storage = self.define("char *", "storage", &format!("(char *){allocation}"));
        if let Some(event) = &scheduling.event {
            code!(self, "{event} = (__typeof__({event})){};", call!(Marker::TaskEvent, storage));
        }
        for (named, offset) in copied.iter().zip(&offsets) {
            let (slot, original) = (slot(&storage, offset, named), self.raw_address(&named.code));
            match self.objects_in(named) {
                Some((_, count)) => code!(
                    self,
                    "__omp_copy_construct({slot}, {}, {count});",
                    self.first_element(&named.code)
                ),
                None => {
                    code!(self, "__builtin_memcpy({slot}, {original}, sizeof({}));", named.code)
                }
            }
        }
        self.set_cleanup(&storage, &copied, &offsets, &has_cleanup);
        let body = self.outline(block, Role::Region, |this| {
            this.declare_task_copies(constants, &copied, &has_cleanup);
            inside(this)
        });
        let Scheduling { is_deferred, dependences, .. } = scheduling;
        statement!(self, Marker::Task, body, storage, is_deferred, dependences);
    }

    fn declare_task_copies(&mut self, constants: &[Subject], copied: &[&Named], has_cleanup: &str) {
        let parameter = format!("(char *){}", call!(Outline::PointerParameter));
        let storage = self.define("char *", "storage", &parameter);
        code!(self, "if ({has_cleanup}) *(void **){storage} = 0;");
        let offsets = self.slot_offsets(copied, has_cleanup);
        let slots: Vec<_> = (copied.iter().zip(&offsets))
            .map(|(named, offset)| self.define("char *", "slot", &slot(&storage, offset, named)))
            .collect();
        self.redeclare_constants(constants);
        for (named, slot) in copied.iter().zip(&slots) {
            if let Some((element, count)) = self.objects_in(named) {
                self.destroy_at_end(&element, slot, &count);
            }
            let (local, code) = (self.shadow(named), &named.code);
            if named.variable.shape().is_scalar_or_pointer() {
                code!(self, "{} = *(__typeof__({code}) *){slot};", declaration_like(named, &local));
            } else {
                self.declare_at(&local, code, &named.variable, slot);
            }
        }
    }

    /// A constant expression for whether a task that is discarded has objects to destroy.
    fn has_cleanup(&self, copied: &[&Named]) -> String {
        let objects = copied.iter().filter_map(|named| self.objects_in(named));
        let tests =
            objects.map(|(element, _)| format!(" || !__is_trivially_destructible({element})"));
        format!("(0{})", tests.collect::<String>())
    }

    fn set_cleanup(
        &mut self,
        storage: &str,
        copied: &[&Named],
        offsets: &[String],
        has_cleanup: &str,
    ) {
        if copied.iter().all(|named| self.objects_in(named).is_none()) {
            return;
        }
        let own = self.fresh("storage");
        code!(self, "if ({has_cleanup} && !{})", call!(Marker::IsDevice));
        code!(self, "*(void (**)(char *)){storage} = [](char *{own}) {{");
        for (named, offset) in
            copied.iter().zip(offsets).filter(|it| !it.0.variable.is_variable_length)
        {
            if let Some((element, count)) = self.objects_in(named) {
                self.destroy_at_end(&element, &slot(&own, offset, named), &count);
            }
        }
        self.write("};");
    }

    /// The offset of each copy in the task's storage, and then the whole size.
    fn slot_offsets(&mut self, copied: &[&Named], has_cleanup: &str) -> Vec<String> {
        let mut offsets = vec![format!("({has_cleanup} ? {SLOT_ALIGNMENT} : 0)")];
        for named @ Named { code, .. } in copied {
            let room = format!("({0} > {SLOT_ALIGNMENT} ? {0} : 0)", alignment_of(named));
            let size = format!(
                "(sizeof({code}) + {SLOT_ALIGNMENT} - 1) / {SLOT_ALIGNMENT} * {SLOT_ALIGNMENT}"
            );
            let end = format!("{} + {room} + {size}", offsets[offsets.len() - 1]);
            offsets.push(self.define("const unsigned long", "offset", &end));
        }
        offsets
    }

    /// The type and the number of a variable's elements, if copying its bytes may not be enough.
    fn objects_in(&self, named: &Named) -> Option<(String, String)> {
        let element = self.element_type(&named.code, named.variable.rank_after(0));
        let count = format!("sizeof({}) / sizeof({element})", named.code);
        (self.source.is_cxx() && !named.variable.is_plain_old_data).then_some((element, count))
    }
}

//! Tasks, which may outlive the frame that creates them, and their dependences.

use warpline_abi::markers::{Dependence, Marker, ReductionScope, task_flags};
use warpline_omp_plan::{Categories, Task, clause};
use warpline_omp_syntax::{
    Argument, Clause, ClauseKind, ClauseName, DependenceType, Leaf, ListItem,
};

use crate::Generator;
use crate::names::Named;
use crate::nest::Nest;
use crate::private::Privates;

/// How many tasks a `taskloop` makes for each thread, unless a clause says.
const TASKS_PER_THREAD: u32 = 10;

/// What decides when a task runs. All are code.
pub struct Scheduling {
    pub flags: String,
    pub priority: String,
    pub is_deferred: String,
    pub dependences: String,
    pub event: Option<String>,
}

struct TaskData {
    /// What is copied into the task's storage.
    copied: Vec<Named>,
    /// The packs, and the variables that only some instances copy, each with the holder that is copied for it.
    held: Vec<(Named, String)>,
    /// The private variables that the task is still to declare.
    privates: Privates,
}

fn dependence_number(kind: DependenceType) -> u32 {
    (match kind {
        DependenceType::In => Dependence::In,
        DependenceType::Mutexinoutset => Dependence::MutexInOutSet,
        DependenceType::Inoutset => Dependence::InOutSet,
        _ => Dependence::InOut,
    }) as u32
}

impl Generator<'_> {
    /// Builds the list of the `depend` clauses, and returns code for it.
    pub(crate) fn dependences(&mut self, clauses: &[Clause]) -> String {
        if !clauses.iter().any(|clause| clause.name() == ClauseName::Depend) {
            return "(void *)0".into();
        }
        let list = self.define("void *", "dependences", "0");
        for clause in clauses {
            let ClauseKind::Depend { iterators, dependence, items } = &clause.kind else {
                continue;
            };
            self.scoped(|this| {
                this.iterate(iterators);
                items.iter().for_each(|item| this.add_dependence(&list, *dependence, item))
            });
        }
        list
    }

    fn add_dependence(&mut self, list: &str, kind: DependenceType, item: &ListItem) {
        let first = self.code_for(&item.first());
        let added = match kind {
            DependenceType::Depobj => {
                call!(Marker::DependOnObject, list, format!("(void *){first}"))
            }
            _ if item.is_all_memory() => {
                call!(Marker::Depend, list, Dependence::AllMemory as u32, 0, 0)
            }
            // libomp compares only the addresses, so the length of an array need not be known.
            _ => call!(Marker::Depend, list, dependence_number(kind), self.raw_address(&first), 1),
        };
        code!(self, "{list} = {added};");
    }

    pub(crate) fn wait_for_dependences(&mut self, clauses: &[Clause]) {
        if clauses.iter().any(|clause| clause.name() == ClauseName::Depend) {
            let list = self.dependences(clauses);
            code!(self, "if ({list}) {};", call!(Marker::TaskWait, list, 0));
        }
    }

    pub(crate) fn depend_object(&mut self, leaf: &Leaf) {
        let Argument::Name(object) = &leaf.argument else { return };
        let object = format!("*(void **)&{}", self.value(object));
        if let Some(kind) =
            clause!(leaf.clauses, ClauseKind::Update { dependence: Some(kind) } => *kind)
        {
            statement!(self, Marker::DependUpdate, object, dependence_number(kind));
        } else if leaf.clause(ClauseName::Destroy).is_some() {
            statement!(self, Marker::DependDestroy, object);
        } else {
            let list = self.dependences(&leaf.clauses);
            code!(self, "{object} = {list};");
        }
    }

    pub(crate) fn scheduling(&mut self, clauses: &[Clause]) -> Scheduling {
        let is_final = self.value_or(clause!(clauses, Final.condition), "0");
        let event = clause!(clauses, ClauseKind::Detach { event } => self.value(event));
        let detachable = if event.is_some() { task_flags::DETACHABLE } else { 0 };
        let priority = self.value_or(clause!(clauses, Priority.priority), "0");
        // An untied task may stay on its thread, and here always does.
        Scheduling {
            flags: self.define(
                "int",
                "flags",
                &format!("{detachable} | ({is_final} ? {} : 0)", task_flags::FINAL),
            ),
            priority: self.define("int", "priority", &priority),
            is_deferred: "1".into(),
            dependences: self.dependences(clauses),
            event,
        }
    }

    pub(crate) fn task(&mut self, task: &Task) {
        let clauses = &task.leaf.clauses;
        let mut scheduling = self.scheduling(clauses);
        let condition = self.value_or(clause!(clauses, If.condition), "1");
        scheduling.is_deferred = self.define("int", "is_deferred", &format!("!!{condition}"));
        if let Some((loops, depth)) = &task.loops {
            let mut nest = self.nest(loops);
            nest.keep_dimensions(*depth);
            return self.taskloop(task, &scheduling, &nest);
        }
        // It depends on all memory and ends only after its children, which orders those against its siblings.
        if task.is_transparent {
            let list =
                call!(Marker::Depend, scheduling.dependences, Dependence::AllMemory as u32, 0, 0);
            scheduling.dependences = self.define("void *", "dependences", &list);
        }
        let mut data = self.task_data(task);
        self.create_task(&scheduling, &task.constants, &data.copied.clone(), |this| {
            if task.is_transparent {
                this.open_task_group();
            }
            this.task_body(task, &mut data, |this, _| this.copy_body())
        })
    }

    /// Enters a task-generating construct.
    fn task_data(&mut self, task: &Task) -> TaskData {
        self.enter(task.leaf.kind);
        let (mut copied, mut held) = (Vec::new(), Vec::new());
        for (subject, only) in &task.carried {
            let named = self.reachable(subject);
            if named.variable.is_pack {
                let holder = self.hold_pack(&named.code);
                copied.push(Named::generated(&holder));
                held.push((named, holder));
            } else if *only == Categories::ALL {
                copied.push(named);
            } else {
                let holder = self.hold(&named.code, *only, true);
                copied.push(Named::generated(&holder));
                held.push((named, holder));
            }
        }
        self.note_carried(task, false);
        let privates = self.find_originals(&task.sharing);
        let states = privates
            .variables
            .iter()
            .map(|it| &it.state)
            .chain(privates.reductions.iter().map(|it| &it.state));
        copied.extend(states.flatten().map(|name| Named::generated(name)));
        TaskData { copied, held, privates }
    }

    /// Runs `inside` with the task's private variables, and ends it early if it is cancelled.
    fn task_body(
        &mut self,
        task: &Task,
        data: &mut TaskData,
        inside: impl FnOnce(&mut Self, &Privates),
    ) {
        for (named, holder) in &data.held {
            if named.variable.is_pack {
                self.open(&format!("{holder}([&](auto &...{}) {{", named.code), "});");
            } else {
                self.declare_held(named, holder);
            }
        }
        self.privatise(&task.placed);
        self.note_carried(task, true);
        self.declare_copies(&mut data.privates);
        let end = self.fresh("end");
        self.frame().on_cancel = Some(format!("goto {end};"));
        self.write("{");
        inside(self, &data.privates);
        code!(self, "}} {end}:;");
        self.reduce(&data.privates.reductions, ReductionScope::Task)
    }

    fn taskloop(&mut self, task: &Task, scheduling: &Scheduling, nest: &Nest) {
        let total = self.define("unsigned long", "total", &nest.total());
        let last_number = match nest.has_gaps {
            true => self.last_real_iteration(nest),
            false => self.define("long", "last_number", &format!("{total} - 1")),
        };
        let (size, longer) = self.task_sizes(&task.leaf.clauses, &total);
        if let Some(received) = &task.group {
            self.receive_from_tasks(received);
            self.open_task_group();
        }
        let mut data = self.task_data(task);
        let [start, end, made] =
            ["start", "end", "made"].map(|purpose| self.define("unsigned long", purpose, "0"));
        data.copied.extend(
            nest.state
                .iter()
                .chain([&start, &end, &last_number])
                .map(|name| Named::generated(name)),
        );
        self.open(&format!("for (; {start} < {total}; {start} = {end}, {made}++) {{"), "}");
        code!(
            self,
            "{end} = {start} + {size} + ({made} < {longer}); if ({end} > {total}) {end} = {total};"
        );
        self.create_task(scheduling, &task.constants, &data.copied.clone(), |this| {
            this.task_body(task, &mut data, |this, privates| {
                let (number, tally) = (this.fresh("number"), this.start_tally(nest, privates));
                code!(
                    this,
                    "for (unsigned long {number} = {start}; {number} < {end}; {number}++) {{ {}",
                    nest.counters_at(&number)
                );
                this.advance(nest, privates, tally.as_ref(), &number);
                this.iteration(nest);
                code!(
                    this,
                    "}} if ((long){start} <= {last_number} && {last_number} < (long){end}) {{"
                );
                this.finish_last_iteration(nest, privates, tally.as_ref());
                this.write("}");
            })
        })
    }

    pub(crate) fn open_task_group(&mut self) {
        self.open(&stated!(Marker::TaskGroupBegin), &stated!(Marker::TaskGroupEnd));
    }

    /// How many iterations each task gets, and how many tasks get one more.
    fn task_sizes(&mut self, clauses: &[Clause], total: &str) -> (String, String) {
        let grain = clause!(clauses, ClauseKind::Grainsize { strict, size } => (*strict, size));
        let grain =
            grain.map(|(strict, size)| (strict, self.define("long", "grain", &self.value(size))));
        let tasks = match (&grain, clause!(clauses, NumTasks.count)) {
            (Some((true, grain)), _) => {
                return (format!("({grain} > 0 ? {grain} : 1)"), "0ul".into());
            }
            (Some((false, grain)), _) => format!("{total} / ({grain} > 0 ? {grain} : 1)"),
            (None, Some(count)) => self.value(count),
            (None, None) => format!("{TASKS_PER_THREAD} * {}", call!(Marker::ThreadCount)),
        };
        let tasks = self.define("long", "tasks", &tasks);
        code!(self, "if ({tasks} < 1) {tasks} = 1;");
        (format!("{total} / {tasks}"), format!("{total} % {tasks}"))
    }
}

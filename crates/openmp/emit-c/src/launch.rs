//! The host's side of the device directives: builds a request, and executes it now or in a task.

use warpline_abi::markers::{Marker, ReductionScope, task_flags};
use warpline_abi::offload::{Action, DEFAULT_DEVICE, Entry, HOST_DEVICE};
use warpline_omp_plan::{Categories, DeviceAddress, Launch, MapClause, Sharing, Target, clause};
use warpline_omp_syntax::{Clause, ClauseKind, DeviceType, DirectiveKind, Expr, Leaf};

use crate::Generator;
use crate::conditions::{Asking, condition_code, is_of};
use crate::construct::team_bounds;
use crate::names::Named;
use crate::task::Scheduling;
use crate::writer::quoted;

impl<'a> Generator<'a> {
    /// Code for the device that the clauses select.
    pub(crate) fn device(&self, clauses: &[Clause], condition: Option<&Expr>) -> String {
        let is_for_host =
            clause!(clauses, ClauseKind::DeviceType { device_type: DeviceType::Host } => ())
                .is_some();
        let device = match clause!(clauses, Device.device) {
            _ if is_for_host => format!("{HOST_DEVICE}l"),
            Some(device) => format!("(long){}", self.value(device)),
            None => format!("{DEFAULT_DEVICE}l"),
        };
        format!("({} ? {device} : {HOST_DEVICE}l)", self.value_or(condition, "1"))
    }

    fn request(&mut self, leaf: &Leaf, action: Action) -> String {
        if self.nowait(&leaf.clauses).is_none() || action == Action::Data {
            self.wait_for_dependences(&leaf.clauses);
        }
        let device = self.device(&leaf.clauses, clause!(leaf.clauses, If.condition));
        let place = self.source.place_of(self.site.tokens.start);
        self.define(
            "void *",
            "request",
            &call!(Entry::Request, action as u32, device, quoted(place.file()), place.line),
        )
    }

    /// Carries out a request, and then releases the list of objects that it `owned`.
    fn execute(&mut self, leaf: &Leaf, request: &str, owned: Option<&str>, may_defer: bool) {
        let mut execution = stated!(Entry::Execute, request);
        execution.extend(owned.map(|list| format!("__omp_release_owned({list});")));
        let Some(nowait) = self.nowait(&leaf.clauses) else {
            self.write(&execution);
            return;
        };
        let is_deferred =
            self.define("int", "is_deferred", &format!("{} && {nowait}", u8::from(may_defer)));
        let scheduling = self.scheduling(&leaf.clauses);
        let flags = format!("{is_deferred} ? {} : 0", task_flags::OFFLOAD);
        if may_defer {
            code!(
                self,
                "if ({is_deferred}) {};",
                call!(Entry::Defer, request, scheduling.dependences)
            );
        }
        self.enter(DirectiveKind::Task);
        self.create_task(
            &Scheduling { flags, is_deferred, ..scheduling },
            &[],
            &[request].into_iter().chain(owned).map(Named::generated).collect::<Vec<_>>(),
            |this| {
                this.write(&execution);
            },
        )
    }

    /// Returns the request of a `target data`, whose region is still to be written.
    pub(crate) fn data_directive(&mut self, leaf: &Leaf, maps: &[MapClause]) -> Option<String> {
        let action = match leaf.kind {
            DirectiveKind::TargetData => Action::Data,
            DirectiveKind::TargetEnterData => Action::EnterData,
            DirectiveKind::TargetExitData => Action::ExitData,
            _ => Action::Update,
        };
        let request = self.request(leaf, action);
        self.map_clauses(&request, maps, |given| given.to_string(), |_, _, _| {});
        if action == Action::Data {
            return Some(request);
        }
        self.execute(leaf, &request, None, true);
        None
    }

    pub(crate) fn data_region(
        &mut self,
        request: &str,
        sharing: &Sharing,
        addresses: &[DeviceAddress],
        waits_for_tasks: bool,
    ) {
        self.open(&stated!(Entry::Execute, request), &stated!(Entry::EndData, request));
        if waits_for_tasks {
            self.open_task_group();
        }
        self.enter(DirectiveKind::TargetData);
        self.privatise(sharing);
        for DeviceAddress { item, subject, is_new_pointer } in addresses {
            let named = self.named(subject);
            let (code, own) = (&named.code, self.raw_address(&named.code));
            let object = match *is_new_pointer {
                Categories::ALL => format!("(void *){code}"),
                Categories::NONE => own,
                these => format!("({} ? *(void **){own} : {own})", is_of(code, these)),
            };
            let first = self.code_for(&item.first());
            let begin = if item.is_part() { self.raw_address(&first) } else { object.clone() };
            let address = self.define(
                "void *",
                "address",
                &call!(Entry::DeviceAddress, request, object, begin),
            );
            self.open("{", "}");
            let local = self.shadow(&named);
            match *is_new_pointer {
                Categories::ALL => {
                    code!(self, "__typeof__({code}) {local} = (__typeof__({code})){address};")
                }
                Categories::NONE => self.declare_at(&local, code, &named.variable, &address),
                _ => self.declare_array_or_pointer(&local, &named, &address),
            }
        }
        self.copy_body();
    }

    pub(crate) fn target(&mut self, target: &'a Target) {
        let Some(launch) = &target.launch else { return self.reverse_offload(target) };
        self.enter(DirectiveKind::Nothing);
        let shares = self.privatise(&target.joined);
        let mut values = Vec::new();
        for (expression, is_condition) in &launch.values {
            // A constant stays one in the kernel, where it can bound the size of a team.
            let value =
                format!("{}{}", if *is_condition { "!!" } else { "(int)" }, self.value(expression));
            let code = self.once("int", &value, &mut values);
            self.evaluated.insert(expression.span.start, code);
        }
        self.launch(target, launch, &values);
        launch
            .values
            .iter()
            .for_each(|(expression, _)| drop(self.evaluated.remove(&expression.span.start)));
        self.reduce(&shares.reductions, ReductionScope::Task);
    }

    fn launch(&mut self, target: &'a Target, launch: &Launch, values: &[String]) {
        let request = self.request(&target.leaf, Action::Target);
        let own_limit = self.value_or(clause!(target.leaf.clauses, ThreadLimit.limit), "0");
        let mut shape = ["0".to_owned(), "0".to_owned(), own_limit.clone()];
        for (condition, teams) in launch.teams.iter().rev() {
            let (condition, chosen) = (
                condition_code(condition, Asking::ForGpu, &|it| self.value(it)),
                self.teams_shape(teams.as_ref(), &own_limit),
            );
            shape =
                std::array::from_fn(|at| format!("({condition} ? {} : {})", chosen[at], shape[at]));
        }
        let threads = match &launch.threads[..] {
            [] => "0".to_owned(),
            [only] => self.value(only),
            several => {
                let most = self.define("long", "threads", "0");
                several.iter().for_each(|it| {
                    code!(self, "if ((long){0} > {most}) {most} = {0};", self.value(it))
                });
                most
            }
        };
        statement!(self, Entry::Shape, request, shape[0], shape[1], shape[2], threads);
        if let Some(bytes) =
            clause!(target.leaf.clauses, ClauseKind::TeamMemory { bytes } => self.value(bytes))
        {
            statement!(self, Entry::TeamMemory, request, bytes);
        }
        if let Some(loops) = &launch.loops {
            self.scoped(|this| {
                this.nest(loops)
                    .dimensions
                    .iter()
                    .for_each(|it| statement!(this, Entry::TripCount, request, it.count));
            });
        }
        self.finish_launch(target, &request, values, target.joined.reductions.is_empty())
    }

    /// `device(ancestor: 1)`, whose request is built in device code and carried out by the host.
    fn reverse_offload(&mut self, target: &'a Target) {
        if let Some(generation) =
            clause!(target.leaf.clauses, ClauseKind::Device { device, .. } => self.value(device))
        {
            code!(
                self,
                "if ({generation} != 1) {};",
                call!(Marker::Error, self.located("a device's only ancestor is 1"), 1)
            );
        }
        let place = self.source.place_of(self.site.tokens.start);
        let request = self.define(
            "void *",
            "request",
            &call!(Marker::ReverseRequest, quoted(place.file()), place.line),
        );
        self.finish_launch(target, &request, &[], false)
    }

    /// Gives a request its data and its kernel, and carries it out.
    fn finish_launch(
        &mut self,
        target: &'a Target,
        request: &str,
        values: &[String],
        may_defer: bool,
    ) {
        let owned = self.source.is_cxx().then(|| self.define("__omp_owned *", "owned", "0"));
        let owned = owned.as_deref();
        self.scoped(|this| this.kernel(target, request, values, owned.unwrap_or_default()));
        self.scoped(|this| this.execute(&target.leaf, request, owned, may_defer))
    }

    /// Code for the fewest teams, the most, and their limit of threads.
    fn teams_shape(&self, teams: Option<&Leaf>, own_limit: &str) -> [String; 3] {
        let Some(Leaf { clauses, .. }) = teams else {
            return ["1", "1", own_limit].map(str::to_owned);
        };
        let (fewest, most) = team_bounds(clauses);
        let condition = self.value_or(clause!(clauses, If.condition), "1");
        let [fewest, most] = [fewest.or(most), most]
            .map(|count| format!("({condition} ? {} : 1)", self.value_or(count, "0")));
        let limit = clause!(clauses, ThreadLimit.limit);
        [fewest, most, self.value_or(limit, own_limit)]
    }
}

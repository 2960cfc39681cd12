//! Makes host code report how its threads and tasks synchronise, so that `warpline check` can tell which
//! kernels, copies and accesses are in order.

use warpline_abi::order::{Event, OrderHook};
use warpline_llvm::{Builder, Linkage, Module, Opcode, Ordering, Value};

use Event::*;
use Operand::*;

/// Where an event's operand comes from. Numbers are those of a call's arguments.
#[derive(Clone, Copy)]
enum Operand {
    Argument(usize),
    /// The word that the argument points to before the call.
    Behind(usize),
    Returned,
    Constant(u64),
}

const NONE: Operand = Constant(0);
/// These stand for the locks and channels that have no address, or none that is known.
const CHANNEL: Operand = Constant(1);
const ONCE: Operand = Constant(2);
const ITERATION: Operand = Constant(3);

type Report = Option<(Event, Operand, Operand)>;

/// What to report before a call of this function, and after it.
fn reports_of(function: &str) -> [Report; 2] {
    let on = |event, subject| Some((event, subject, NONE));
    let both = |subject| [on(Release, subject), on(Acquire, subject)];
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| function.starts_with(prefix));
    // Fortran's names end in an underscore.
    let name = function.strip_suffix('_').unwrap_or(function);
    let is_lock = starts(&["pthread_mutex_", "pthread_rwlock_", "pthread_spin_", "mtx_"]);
    match name {
        "__kmpc_serialized_parallel" => [None, on(EnterSerial, NONE)],
        "__kmpc_end_serialized_parallel" => [None, on(LeaveSerial, NONE)],
        "__kmpc_barrier" | "__kmpc_cancel_barrier" | "__kmpc_copyprivate" => {
            [on(Arrive, NONE), on(Depart, NONE)]
        }
        "__kmpc_critical" => [None, on(Acquire, Argument(2))],
        "__kmpc_end_critical" => [on(Release, Argument(2)), None],
        "__kmpc_ordered" | "__kmpc_doacross_wait" => [None, on(Acquire, ITERATION)],
        "__kmpc_end_ordered" | "__kmpc_doacross_post" => [on(Release, ITERATION), None],
        "__kmpc_omp_task_alloc" | "__kmpc_omp_target_task_alloc" => {
            [None, Some((Allocated, Returned, Argument(3)))]
        }
        "__kmpc_task_allow_completion_event" => [on(Detach, Argument(2)), None],
        "__kmpc_omp_task" => [on(Submit, Argument(2)), on(Submitted, NONE)],
        "__warpline_submit_task" => [Some((Submit, Argument(0), Argument(1))), on(Submitted, NONE)],
        "__kmpc_omp_task_begin_if0" => [on(Include, Argument(2)), None],
        "__kmpc_omp_taskwait" => [None, on(Waited, NONE)],
        "__kmpc_omp_wait_deps" => [None, Some((Waited, Argument(3), Argument(2)))],
        "__kmpc_taskgroup" => [None, on(BeginGroup, NONE)],
        "__kmpc_end_taskgroup" => [None, on(EndGroup, NONE)],
        "omp_fulfill_event" => [on(Fulfil, NONE), None],

        "omp_set_lock"
        | "omp_set_nest_lock"
        | "omp_test_lock"
        | "omp_test_nest_lock"
        | "sem_wait"
        | "sem_trywait"
        | "sem_timedwait"
        | "sem_clockwait"
        | "__cxa_guard_acquire"
        | "pthread_join"
        | "pthread_tryjoin_np"
        | "pthread_timedjoin_np"
        | "pthread_clockjoin_np"
        | "thrd_join" => [None, on(Acquire, Argument(0))],
        "omp_unset_lock"
        | "omp_unset_nest_lock"
        | "sem_post"
        | "__cxa_guard_release"
        | "__cxa_guard_abort" => [on(Release, Argument(0)), None],
        _ if is_lock && name.ends_with("unlock") => [on(Release, Argument(0)), None],
        _ if is_lock && name.ends_with("lock") => [None, on(Acquire, Argument(0))],
        "pthread_barrier_wait" => both(Argument(0)),
        "pthread_cond_wait"
        | "pthread_cond_timedwait"
        | "pthread_cond_clockwait"
        | "cnd_wait"
        | "cnd_timedwait" => both(Argument(1)),
        "pthread_once" | "call_once" => [None, on(Acquire, ONCE)],

        "_ZNSt6thread4joinEv" | "_ZNSt3__16thread4joinEv" => [None, on(Acquire, Behind(0))],
        _ if starts(&["_ZNSt13__future_base13_State_baseV211_Make_ready6_M_set"])
            || name.contains("notify_all_at_thread_exit")
            || starts(&["_ZNSt3__1"]) && name.contains("at_thread_exit") =>
        {
            [on(Postpone, NONE), None]
        }
        _ if starts(&["_ZNSt6thread15_M_start_thread"]) => [on(Spawn, Behind(1)), None],
        _ if starts(&["_ZNSt18condition_variable4wait", "_ZNSt3__118condition_variable4wait"]) => {
            both(Behind(1))
        }
        _ if starts(&["_ZNSt3__1"]) && name.contains("mutex") && name.contains("unlock") => {
            [on(Release, Argument(0)), None]
        }
        _ if starts(&["_ZNSt3__1"]) && name.contains("mutex") && name.contains("lock") => {
            [None, on(Acquire, Argument(0))]
        }

        "flockfile" | "ftrylockfile" => [None, on(Acquire, Argument(0))],
        "funlockfile" => [on(Release, Argument(0)), None],
        // A stream may be a pipe's.
        "fflush" | "fclose" => [on(Release, CHANNEL), None],
        "fgets" | "fgetc" | "getc" | "getline" | "fread" | "fscanf" | "__isoc99_fscanf"
        | "__isoc23_fscanf" => [None, on(Acquire, CHANNEL)],
        "flock" | "semop" | "msgsnd" | "msgrcv" | "connect" | "accept" => both(CHANNEL),
        "read" | "write" | "readv" | "writev" | "poll" | "ppoll" | "select" | "pselect"
        | "syscall" | "sigwait" | "pthread_kill" | "__read_chk" => both(CHANNEL),
        _ if starts(&[
            "__atomic_",
            "send",
            "recv",
            "epoll_",
            "eventfd_",
            "mq_",
            "MPI_",
            "mpi_",
        ]) || starts(&["_ZNSt3__1"]) && name.contains("assoc_sub_state") =>
        {
            both(CHANNEL)
        }
        _ => [None, None],
    }
}

/// Instruments lowered host code, before anything is inlined.
pub fn instrument(module: &Module) {
    let order = Order { module };
    let mut wrapped = Vec::new();
    for function in module.definitions() {
        for instruction in function.instructions() {
            let callee = instruction.is_call().then(|| instruction.called_function()).flatten();
            match callee.filter(|it| it.is_declaration()) {
                Some(callee) => order.call(instruction, &callee.name(), &mut wrapped),
                None => order.access(instruction),
            }
        }
        let name = function.name();
        if name.starts_with("_ZNSt6thread11_State_impl") && name.ends_with("6_M_runEv") {
            order.report(&Builder::at_start(module, function), Start, &[function.parameter(0)]);
        } else if name.starts_with("_ZZNSt9once_flag18_Prepare_execution") {
            order.at_exits(function, Release, ONCE);
        }
    }
}

struct Order<'m, 'ctx> {
    module: &'m Module<'ctx>,
}

impl<'m, 'ctx> Order<'m, 'ctx> {
    fn report(&self, builder: &Builder<'_, 'ctx>, event: Event, operands: &[Value<'ctx>]) {
        let context = self.module.context();
        let [subject, detail] = [0, 1].map(|index| match operands.get(index) {
            Some(&it) if it.ty().is_pointer() => builder.cast(Opcode::PtrToInt, it, context.i64()),
            Some(&it) if it.ty().is_integer() => builder.resize(it, context.i64(), false),
            _ => context.const_i64(0),
        });
        let arguments = [context.const_i32(event as u32), subject, detail];
        builder.call_named(OrderHook::Event.name(), context.void(), &arguments);
    }

    fn at_exits(&self, function: Value<'ctx>, event: Event, subject: Operand) {
        for exit in function.instructions().into_iter().filter(|it| it.is(Opcode::Ret)) {
            let operands = Vec::from_iter(self.operand(exit, subject));
            self.report(&Builder::before(self.module, exit), event, &operands);
        }
    }

    /// `None` if a program's own function of that name has other parameters.
    fn operand(&self, call: Value<'ctx>, operand: Operand) -> Option<Value<'ctx>> {
        let context = self.module.context();
        match operand {
            Argument(index) => call.arguments().get(index).copied(),
            Behind(index) => {
                let pointer =
                    call.arguments().get(index).copied().filter(|it| it.ty().is_pointer())?;
                Some(Builder::before(self.module, call).load(context.i64(), pointer))
            }
            Returned => Some(call),
            Constant(number) => Some(context.const_i64(number)),
        }
    }

    fn around(&self, call: Value<'ctx>, reports: [Report; 2]) {
        for (is_after, report) in [false, true].into_iter().zip(reports) {
            let Some((event, subject, detail)) = report else { continue };
            let operands: Option<Vec<_>> =
                [subject, detail].map(|it| self.operand(call, it)).into_iter().collect();
            let builder = match is_after {
                true => crate::host_sites::after_call(self.module, call),
                false => Some(Builder::before(self.module, call)),
            };
            if let Some((builder, operands)) = builder.zip(operands) {
                self.report(&builder, event, &operands);
            }
        }
    }

    /// `wrapped` are the functions that already report their starts and ends.
    fn call(&self, call: Value<'ctx>, name: &str, wrapped: &mut Vec<Value<'ctx>>) {
        let arguments = call.arguments();
        let body = |index: usize| {
            arguments.get(index).copied().filter(|it| it.is_function() && !it.is_declaration())
        };
        let mut is_new = |body: Value<'ctx>| {
            wrapped.push(body);
            !wrapped[..wrapped.len() - 1].contains(&body)
        };
        match (name, arguments.len()) {
            ("__kmpc_fork_call", 4..) if let Some(body) = body(2) => {
                self.around(call, [Fork, Join].map(|it| Some((it, Argument(3), NONE))));
                if is_new(body) {
                    self.report(&Builder::at_start(self.module, body), Enter, &[body.parameter(2)]);
                    self.at_exits(body, Leave, NONE);
                }
            }
            ("pthread_create", 4) => self.wrap_thread(call, 2),
            ("thrd_create", 3) => self.wrap_thread(call, 1),
            ("pthread_once" | "call_once", 2)
                if let Some(body) = body(1).filter(|&it| is_new(it)) =>
            {
                self.at_exits(body, Release, ONCE);
                self.around(call, reports_of(name));
            }
            _ => self.around(call, reports_of(name)),
        }
    }

    /// The thread's function is argument `index`, and its own argument follows.
    fn wrap_thread(&self, call: Value<'ctx>, index: usize) {
        let (pointer, given) = (self.module.context().pointer(), &call.arguments()[index..]);
        if given.iter().all(|it| it.ty().is_pointer()) {
            let builder = Builder::before(self.module, call);
            call.set_operand(
                index + 1,
                builder.call_named(OrderHook::WrapThread.name(), pointer, given),
            );
            call.set_operand(index, self.thread_main());
        }
    }

    /// It is made here, and is not the runtime's, because a thread may unwind as it exits.
    fn thread_main(&self) -> Value<'ctx> {
        let (context, pointer) = (self.module.context(), self.module.context().pointer());
        let ty = pointer.function(&[pointer]);
        let function = self.module.add_function("warpline.thread", ty);
        function.set_linkage(Linkage::Internal);
        let (builder, wrapped) =
            (Builder::at_end(self.module, function.append_block("")), function.parameter(0));
        let [main, argument] =
            [0, 8].map(|at| builder.load(pointer, builder.offset(wrapped, context.const_i64(at))));
        builder.call_named(OrderHook::UnwrapThread.name(), context.void(), &[wrapped]);
        builder.return_value(builder.call_indirect(ty, main, &[argument]));
        function
    }

    /// Directives imply flushes, so even a relaxed atomic or a volatile flag puts them in order.
    fn access(&self, instruction: Value<'ctx>) {
        let (before, after) = (
            || Builder::before(self.module, instruction),
            || Builder::after(self.module, instruction),
        );
        if instruction.is(Opcode::Fence) {
            let channel = Vec::from_iter(self.operand(instruction, CHANNEL));
            self.report(&before(), Release, &channel);
            self.report(&after(), Acquire, &channel);
        } else if let Some(pointer) = instruction.accessed_pointer()
            && (instruction.ordering() != Ordering::NotAtomic || instruction.is_volatile())
        {
            if !instruction.is(Opcode::Load) {
                self.report(&before(), Release, &[pointer]);
            }
            // A counter that a thread only adds to tells it nothing.
            if instruction.is_used() || instruction.is(Opcode::Load) {
                self.report(&after(), Acquire, &[pointer]);
            }
        }
    }
}

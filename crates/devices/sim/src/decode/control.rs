//! Branches, calls, barriers and the operations of a whole warp.

use super::Global;
use super::function::{FunctionDecoder, Result, Symbol, unknown_instruction};
use crate::program::{
    Annotation, AnnotationKind, Barrier, BarrierKind, Call, Callee, Collective, CollectiveKind,
    Extent, Operation, Reduction, ShuffleMode, Special,
};
use crate::ptx::{Literal, Operand, Type};
use crate::registers::Register;

const WORD: Type = Type::Bits(32);

impl FunctionDecoder<'_, '_> {
    pub fn transfer_control(&mut self, name: &str) -> Result {
        self.take("uni");
        let operation = match (name, self.operands) {
            ("bra", [Operand::Name(label, 0)]) => Operation::Branch(self.label(label)?),
            ("brx", [index, Operand::Name(table, 0)]) if self.take("idx") => {
                let (Symbol::BranchTargets(labels), _) = self.look_up(table)? else {
                    return Err(format!("`{table}` is not a list of branch targets"));
                };
                let targets =
                    labels.iter().map(|label| self.label(label)).collect::<Result<_>>()?;
                Operation::BranchTable { index: self.source(index, WORD)?, targets }
            }
            ("ret", []) => return self.return_from_function(),
            ("exit", []) => Operation::Exit,
            ("trap" | "brkpt", []) => Operation::Trap,
            _ => return Err("wrong operands".to_owned()),
        };
        self.emit(operation);
        Ok(())
    }

    pub fn return_from_function(&mut self) -> Result {
        for (result, extent) in self.register_results.clone() {
            let (register, _) = self.named_register(result.name)?;
            self.store_to_frame(extent, register);
        }
        self.emit(if self.function.is_kernel { Operation::Exit } else { Operation::Return });
        Ok(())
    }

    /// call := (results ',')? function (',' arguments)? (',' prototype)?
    pub fn call(&mut self) -> Result {
        self.take("uni");
        let (results, rest) = match self.operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let (target, name, arguments) = match rest {
            [target @ Operand::Name(name, 0), Operand::List(arguments), ..] => {
                (target, name, &arguments[..])
            }
            [target @ Operand::Name(name, 0), ..] => (target, name, &[][..]),
            _ => return Err("expected a function".to_owned()),
        };
        let callee = match self.look_up(name)?.0 {
            Symbol::Global(Global::Function(index)) => {
                self.references.callees.insert(index);
                Callee::Direct(index)
            }
            Symbol::Register { .. } => {
                self.references.calls_indirectly = true;
                Callee::Indirect(self.source(target, Type::Bits(64))?)
            }
            _ => return Err(format!("`{name}` is not a function")),
        };
        let mut call = Call { callee, arguments: Vec::new(), results: Vec::new() };
        for argument in arguments {
            let (extent, register) = self.call_operand(argument)?;
            register.into_iter().for_each(|register| self.store_to_frame(extent, register));
            call.arguments.push(extent);
        }
        let results =
            results.iter().map(|result| self.call_operand(result)).collect::<Result<Vec<_>>>()?;
        call.results = results.iter().map(|&(extent, _)| extent).collect();
        self.emit(Operation::Call(Box::new(call)));
        for (extent, register) in results {
            match register {
                Some(Register { constant: true, .. }) => {
                    return Err("a result needs a register".to_owned());
                }
                Some(register) => self.load_from_frame(extent, register),
                None => {}
            }
        }
        Ok(())
    }

    /// Where an argument or a result lies in the frame, and the register it belongs in, if any.
    fn call_operand(&mut self, operand: &Operand) -> Result<(Extent, Option<Register>)> {
        let kind = match operand {
            Operand::Name(name, 0) => match self.look_up(name)?.0 {
                Symbol::Frame(extent) => return Ok((extent, None)),
                Symbol::Register { kind, .. } if kind != Type::Predicate => kind,
                _ => return Err(format!("`{name}` cannot be passed to a function")),
            },
            Operand::Literal(Literal::Single(_)) => WORD,
            _ => Type::Bits(64),
        };
        let extent = self.reserve_frame(kind.bytes().into(), kind.bytes())?;
        Ok((extent, Some(self.source(operand, kind)?)))
    }

    pub fn barrier(&mut self, always_aligned: bool) -> Result {
        if self.take("warp") && self.take("sync") {
            let [members] = self.exactly()?;
            let members = self.source(members, WORD)?;
            let destination = self.temporary(WORD);
            let (kind, value, selectors) = (CollectiveKind::Synchronise, members, [members; 2]);
            let collective =
                Collective { kind, members, value, selectors, destination, flag: None };
            self.emit(Operation::Collective(Box::new(collective)));
            return Ok(());
        }
        self.take("cta");
        let aligned = self.take("aligned") || always_aligned;
        let kind = match self.take_one_of(&["sync", "arrive", "red"])? {
            "sync" => BarrierKind::Wait,
            "arrive" => BarrierKind::Arrive,
            _ => match self.take_one_of(&["popc", "and", "or"])? {
                "popc" => BarrierKind::Count,
                "and" => BarrierKind::All,
                _ => BarrierKind::Any,
            },
        };
        let (reduction, rest) = match (kind, self.operands) {
            (BarrierKind::Wait | BarrierKind::Arrive, rest) => (None, rest),
            (_, [destination, rest @ .., predicate]) => {
                let result_kind = self.take_type()?;
                let destination = self.destination(destination, result_kind)?;
                (Some((self.source(predicate, Type::Predicate)?, destination)), rest)
            }
            _ => return Err("wrong number of operands".to_owned()),
        };
        let (number, threads) = match rest {
            [number] if kind != BarrierKind::Arrive => (number, None),
            [number, threads] => (number, Some(self.source(threads, WORD)?)),
            _ => return Err("wrong number of operands".to_owned()),
        };
        let number = self.source(number, WORD)?;
        self.emit(Operation::Barrier(Box::new(Barrier {
            kind,
            aligned,
            number,
            threads,
            reduction,
        })));
        Ok(())
    }

    /// `shfl`, `vote`, `match` and `redux`.
    pub fn collective(&mut self, name: &str) -> Result {
        if !self.take("sync") {
            return Err("sm_70 and later have only the `.sync` form".to_owned());
        }
        let operand_kind = self.take_type()?;
        let (kind, result_kind, value_kind) = self.collective_kind(name, operand_kind)?;
        let (destination, value, selectors, members) = match kind {
            CollectiveKind::Shuffle(_) => {
                self.exactly().map(|[d, a, b, c, m]| (d, a, [b, c], m))?
            }
            _ => self.exactly().map(|[d, a, m]| (d, a, [m, m], m))?,
        };
        let (destination, flag) = self.destination_and_flag(destination, result_kind)?;
        let collective = Collective {
            kind,
            members: self.source(members, WORD)?,
            value: self.source(value, value_kind)?,
            selectors: [self.source(selectors[0], WORD)?, self.source(selectors[1], WORD)?],
            destination,
            flag,
        };
        self.emit(Operation::Collective(Box::new(collective)));
        Ok(())
    }

    /// The operation, the type of its result and the type of its operand.
    fn collective_kind(&mut self, name: &str, kind: Type) -> Result<(CollectiveKind, Type, Type)> {
        use CollectiveKind::{All, Any, Ballot, MatchAll, MatchAny, Reduce, Shuffle, Uniform};
        let signed = kind.is_signed();
        let mode = self.modifiers.pop().ok_or_else(unknown_instruction)?;
        let operation = match (name, mode) {
            ("vote", "all") => return Ok((All, Type::Predicate, Type::Predicate)),
            ("vote", "any") => return Ok((Any, Type::Predicate, Type::Predicate)),
            ("vote", "uni") => return Ok((Uniform, Type::Predicate, Type::Predicate)),
            ("vote", "ballot") => return Ok((Ballot, WORD, Type::Predicate)),
            ("match", "any") => return Ok((MatchAny, WORD, kind)),
            ("match", "all") => return Ok((MatchAll, WORD, kind)),
            _ if kind.bits() != 32 || !kind.is_integer() => return Err(unknown_instruction()),
            ("shfl", "up") => Shuffle(ShuffleMode::Up),
            ("shfl", "down") => Shuffle(ShuffleMode::Down),
            ("shfl", "bfly") => Shuffle(ShuffleMode::Butterfly),
            ("shfl", "idx") => Shuffle(ShuffleMode::Index),
            ("redux", "add") => Reduce(Reduction::Add),
            ("redux", "and") => Reduce(Reduction::And),
            ("redux", "or") => Reduce(Reduction::Or),
            ("redux", "xor") => Reduce(Reduction::Xor),
            ("redux", "min") => Reduce(Reduction::Minimum { signed }),
            ("redux", "max") => Reduce(Reduction::Maximum { signed }),
            _ => return Err(unknown_instruction()),
        };
        Ok((operation, WORD, WORD))
    }

    /// annotation := 'check.' kind operand{1,3} string?
    pub fn annotation(&mut self) -> Result {
        if self.take("exact") {
            self.module.program.may_guess = false;
            self.emit(Operation::Nothing);
            return Ok(());
        }
        let kinds = [
            "bounds", "buffer", "lane", "variable", "scalar", "lock", "moving", "task", "local",
            "lost", "barrier",
        ];
        let kind = match self.take_one_of(&kinds)? {
            "bounds" => AnnotationKind::Bounds,
            "buffer" => AnnotationKind::Buffer,
            "lane" => AnnotationKind::Lane,
            "variable" => AnnotationKind::Variable,
            "scalar" => AnnotationKind::Scalar,
            "lost" => AnnotationKind::Lost,
            "lock" => AnnotationKind::Lock,
            "moving" => AnnotationKind::Moving,
            "task" => AnnotationKind::Task,
            "local" => AnnotationKind::Local,
            _ => AnnotationKind::Barrier,
        };
        let (values, name) = match self.operands {
            [values @ .., Operand::Text(name)] => (values, name.clone()),
            values => (values, String::new()),
        };
        let mut operands = [self.constant(WORD, 0); 3];
        for (operand, value) in operands.iter_mut().zip(values) {
            *operand = self.source(value, Type::Bits(64)).or_else(|_| self.source(value, WORD))?;
        }
        self.emit(Operation::Annotation(Box::new(Annotation { kind, operands, name })));
        Ok(())
    }

    pub fn miscellaneous(&mut self, name: &str) -> Result {
        let operation = match name {
            "activemask" => {
                let kind = self.take_type()?;
                let (destination, []) = self.signature_of(kind, [])?;
                Operation::ReadSpecial { destination, special: Special::ActiveLanes }
            }
            "nanosleep" => {
                self.take_type()?;
                Operation::Sleep
            }
            _ => {
                self.modifiers.clear();
                Operation::Nothing
            }
        };
        self.emit(operation);
        Ok(())
    }
}

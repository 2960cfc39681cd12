//! Finds the results that a function may not use.
//!
//! An optimiser may load from an address that is sure to be valid before it knows that it needs the
//! value. The checker must not take such a guess for a read of the program's.

use std::collections::{HashMap, HashSet};

use crate::ptx::{Instruction, Operand, Statement};

/// How many instructions are followed from one load. Beyond that, its value counts as used.
const MOST_STEPS: usize = 4096;

fn names<'a: 'o, 'o>(operands: impl IntoIterator<Item = &'o Operand<'a>>) -> Vec<&'a str> {
    let mut names = Vec::new();
    operands.into_iter().for_each(|it| it.visit_names(&mut |name| names.push(name)));
    names
}

/// The operands that an instruction writes, and those that it reads.
fn split<'i, 'a>(instruction: &'i Instruction<'a>) -> (&'i [Operand<'a>], &'i [Operand<'a>]) {
    let writes = instruction.writes_first_operand() && instruction.name != "bra";
    instruction.operands.split_at(writes.into())
}

/// The numbers of the loads that may be guesses, and of the atomic operations whose results nothing reads.
pub fn find(body: &[Statement], is_kernel: bool) -> HashSet<usize> {
    let (mut labels, mut read, mut definitions) = (HashMap::new(), HashSet::new(), HashMap::new());
    let mut instructions = Vec::new();
    for (number, statement) in body.iter().enumerate() {
        match statement {
            Statement::Label(name) => _ = labels.insert(*name, number),
            Statement::Instruction(instruction) => {
                let (writes, reads) = split(instruction);
                read.extend(names(reads));
                for name in names(writes) {
                    definitions
                        .entry(name)
                        .and_modify(|it| *it = None)
                        .or_insert(Some(instruction));
                }
                instructions.push((number, instruction));
            }
            _ => {}
        }
    }
    // A variable's address, or a pointer that a function is given and may have been told is valid.
    let is_surely_valid = |address: &Operand| {
        let mut name = names([address]).first().copied();
        for _ in 0..8 {
            let Some(known) = name.map(|it| definitions.get(it).copied()) else { return false };
            let Some(definition) = known else {
                return name.is_some_and(|it| !it.starts_with('%'));
            };
            name = match definition.map(|it| (it.name, &it.modifiers[..], names(split(it).1))) {
                Some(("ld", ["param", ..], _)) => return !is_kernel,
                Some(("mov" | "cvta" | "cvt" | "add", _, only)) if only.len() == 1 => Some(only[0]),
                _ => None,
            };
        }
        false
    };
    let is_found = |&(number, instruction): &(usize, &Instruction)| match split(instruction) {
        (result, _) if instruction.name == "atom" => {
            !names(result).iter().any(|it| read.contains(it))
        }
        (result, [address])
            if instruction.name == "ld" && !instruction.modifiers.contains(&"param") =>
        {
            is_surely_valid(address) && may_go_unused(body, &labels, number + 1, names(result))
        }
        _ => false,
    };
    instructions.into_iter().filter(is_found).map(|(number, _)| number).collect()
}

/// Whether some path from `start` ends before these registers, or what is made of them, have any effect.
fn may_go_unused<'a>(
    body: &[Statement<'a>],
    labels: &HashMap<&str, usize>,
    start: usize,
    registers: Vec<&'a str>,
) -> bool {
    let (mut paths, mut seen) = (vec![(start, registers)], HashSet::new());
    while let Some((at, mut holders)) = paths.pop() {
        let Some(statement) = body.get(at).filter(|_| !holders.is_empty()) else { return true };
        if !seen.insert(at) || seen.len() > MOST_STEPS {
            continue;
        }
        let Statement::Instruction(instruction) = statement else {
            paths.push((at + 1, holders));
            continue;
        };
        let (writes, reads) = split(instruction);
        let holds =
            |operands: &[Operand<'a>]| names(operands).iter().any(|it| holders.contains(it));
        let is_guarded = instruction.guard.is_some();
        let has_effect = writes.is_empty()
            || matches!(instruction.name, "ld" | "atom" | "shfl" | "vote" | "match" | "redux");
        if holds(instruction.guard.as_slice()) || has_effect && !is_guarded && holds(reads) {
            continue;
        }
        // The other operands of a choice or of logic may decide alone.
        let passes_on = match instruction.name {
            _ if is_guarded => false,
            "selp" => holds(reads.get(2..).unwrap_or_default()),
            "and" | "or" if instruction.modifiers.contains(&"pred") => false,
            _ => holds(reads),
        };
        let written = names(writes);
        holders.retain(|it| !written.contains(it));
        holders.extend(written.into_iter().filter(|_| passes_on));
        match (instruction.name, names(reads).first().and_then(|it| labels.get(it))) {
            ("ret" | "exit", _) => return true,
            ("trap" | "brx", _) if !is_guarded => {}
            ("bra", Some(&target)) if !is_guarded => paths.push((target, holders)),
            ("bra", Some(&target)) => paths.extend([(target, holders.clone()), (at + 1, holders)]),
            _ => paths.push((at + 1, holders)),
        }
    }
    false
}

//! Puts the flat form's scalar arithmetic together again as vectors, which makes a module far smaller.
//!
//! Arithmetic is written when something first needs it. Values that are needed together and made
//! alike become one instruction, whose operands are then needed together in turn.

use rspirv::spirv::{Decoration, Op};

use warpline_shader_ir::BinaryOp;
use warpline_shader_ir::flat::{self, Instruction, Math, Value};

use crate::function::Translator;
use crate::writer::{Element, Id};

/// A longer chain of waiting instructions is written at once, which bounds the recursion.
const LONGEST_CHAIN: u32 = 200;

impl<'a> Translator<'a> {
    pub fn defer(&mut self, instruction: &'a Instruction) {
        let waiting =
            instruction.op.operands().into_iter().filter(|&operand| self.ids[operand] == 0);
        let chain = 1 + waiting
            .filter_map(|operand| self.deferred.instructions[operand])
            .map(|it| it.1)
            .max()
            .unwrap_or(0);
        self.deferred.instructions[instruction.results[0]] = Some((instruction, chain));
        if chain > LONGEST_CHAIN || self.module.names_locals {
            self.compute(&instruction.results);
        }
    }

    fn waiting(&self, value: Value) -> Option<&'a Instruction> {
        self.deferred.instructions[value].filter(|_| self.ids[value] == 0).map(|it| it.0)
    }

    /// The lengths of the runs of `values` that were one vector in the source.
    pub fn runs(&self, values: &[Value]) -> Vec<usize> {
        let key = |value: &Value| {
            let scalar = self.shader.scalar(*value);
            self.deferred.origins[*value]
                .filter(|_| !scalar.is_opaque())
                .map(|origin| (origin, scalar))
        };
        let runs =
            values.chunk_by(|first, second| key(first).is_some() && key(first) == key(second));
        runs.flat_map(|run| run.chunks(4)).map(<[Value]>::len).collect()
    }

    /// The ids of up to four values, of which as many as possible are computed together.
    pub fn components(&mut self, values: &[Value]) -> Vec<Id> {
        for (index, &value) in values.iter().enumerate() {
            let Some(first) = self.waiting(value) else { continue };
            let mut alike = vec![value];
            for &other in &values[index..] {
                if !alike.contains(&other)
                    && self.waiting(other).is_some_and(|it| self.is_alike(first, it))
                {
                    alike.push(other);
                }
            }
            self.compute(&alike);
        }
        self.ids(values)
    }

    pub fn vector(&mut self, values: &[Value]) -> Id {
        let ids = self.components(values);
        self.writer.compose(self.shader.scalar(values[0]), &ids)
    }

    fn is_alike(&self, first: &Instruction, second: &Instruction) -> bool {
        use flat::Op::*;
        let key = |it: &Instruction| {
            let types = [it.results[0], it.op.operands()[0]].map(|value| self.shader.scalar(value));
            (types, it.precise, it.relaxed, self.terms(it.results[0]).map(|terms| terms.len()))
        };
        let is_same = match (&first.op, &second.op) {
            (Unary(first, _), Unary(second, _)) => first == second,
            (Binary(first, ..), Binary(second, ..)) => first == second,
            (Math(first, _), Math(second, _)) => first == second,
            (first, second) => std::mem::discriminant(first) == std::mem::discriminant(second),
        };
        is_same && key(first) == key(second)
    }

    /// Writes the instructions of waiting values that are alike.
    pub fn compute(&mut self, values: &[Value]) {
        let instructions: Vec<_> = values
            .iter()
            .map(|&value| self.waiting(value).expect("a value is defined before its use"))
            .collect();
        let (first, scalar) = (instructions[0], self.shader.scalar(values[0]));
        let ids = match values.iter().map(|&value| self.terms(value)).collect::<Option<Vec<_>>>() {
            Some(sums) => self
                .matrix_product(&sums, first)
                .unwrap_or_else(|| sums.iter().map(|terms| self.dot(terms, first)).collect()),
            None => {
                let rows: Vec<_> =
                    instructions.iter().map(|instruction| instruction.op.operands()).collect();
                let columns: Vec<Vec<_>> = (0..rows[0].len())
                    .map(|index| rows.iter().map(|row| row[index]).collect())
                    .collect();
                let whole = self.vector_operation(first, &columns);
                self.writer.split(scalar, whole, values.len() as u32)
            }
        };
        values.iter().zip(ids).for_each(|(&value, id)| self.ids[value] = id);
        self.deferred.written.extend(values);
    }

    fn vector_operation(&mut self, like: &Instruction, operands: &[Vec<Value>]) -> Id {
        let (scalar, lanes) = (self.shader.scalar(like.results[0]), operands[0].len() as u32);
        let is_product = matches!(like.op, flat::Op::Binary(BinaryOp::Multiply, ..))
            && scalar.is_float()
            && lanes > 1
            && !like.precise;
        let factor = operands
            .iter()
            .position(|operand| is_product && operand.iter().all(|value| *value == operand[0]));
        if let Some(factor) = factor {
            let ids = [self.vector(&operands[1 - factor]), self.id(operands[factor][0])];
            return self.finish_as(like, Op::VectorTimesScalar, lanes, &ids);
        }
        let ids: Vec<_> = operands.iter().map(|operand| self.vector(operand)).collect();
        self.mark_line(like.span);
        let result = self.elementwise(like, lanes, &ids);
        self.relax(like, result)
    }

    fn finish_as(&mut self, like: &Instruction, op: Op, lanes: u32, operands: &[Id]) -> Id {
        self.mark_line(like.span);
        let result =
            self.writer.vector_op(op, self.shader.scalar(like.results[0]), lanes, operands);
        self.relax(like, result)
    }

    fn relax(&mut self, like: &Instruction, id: Id) -> Id {
        if like.relaxed {
            self.writer.decorate(id, Decoration::RelaxedPrecision, &[]);
        }
        id
    }

    /// The pairs of factors, if a value is a sum of two to four products that may be regrouped.
    fn terms(&self, mut value: Value) -> Option<Vec<[Value; 2]>> {
        let mut terms = Vec::new();
        while terms.len() < 4 && (terms.is_empty() || !self.deferred.escapes(value)) {
            match self.waiting(value).filter(|it| !it.precise)?.op {
                flat::Op::Math(Math::Mad, ref operands) => {
                    terms.insert(0, [operands[0], operands[1]]);
                    value = operands[2];
                }
                flat::Op::Binary(BinaryOp::Multiply, left, right) if !terms.is_empty() => {
                    terms.insert(0, [left, right]);
                    return Some(terms);
                }
                _ => break,
            }
        }
        None
    }

    fn dot(&mut self, terms: &[[Value; 2]], like: &Instruction) -> Id {
        let operands = [0, 1].map(|side| self.vector(&factors(terms, side)));
        self.finish_as(like, Op::Dot, 1, &operands)
    }

    /// The sums, if each multiplies the same vector by a column, or by a row, of one loaded matrix.
    fn matrix_product(&mut self, sums: &[Vec<[Value; 2]>], like: &Instruction) -> Option<Vec<Id>> {
        let element = |value: Value| self.writer.elements.get(&self.ids[value]).copied();
        let (side, first) = [0, 1].into_iter().rev().find_map(|side| {
            let is_shared =
                sums.iter().all(|terms| factors(terms, 1 - side) == factors(&sums[0], 1 - side));
            Some((side, element(sums[0][0][side]).filter(|_| is_shared)?))
        })?;
        // The axis along which each sum runs, and each one's place on the other axis.
        let (axis, places) = [0, 1]
            .into_iter()
            .filter(|&axis| first.size[axis] as usize == sums[0].len())
            .find_map(|axis| {
                let place = |terms: &Vec<[Value; 2]>| {
                    let across = element(terms[0][side])?.place[1 - axis];
                    let fits = |(term, along): (&[Value; 2], u32)| {
                        element(term[side]).is_some_and(|it: Element| {
                            (it.matrix, it.place[axis], it.place[1 - axis])
                                == (first.matrix, along, across)
                        })
                    };
                    terms.iter().zip(0..).all(fits).then_some(across as usize)
                };
                Some((axis, sums.iter().map(place).collect::<Option<Vec<_>>>()?))
            })?;
        let (vector, length) = (self.vector(&factors(&sums[0], 1 - side)), first.size[1 - axis]);
        let product = match axis {
            0 => self.finish_as(like, Op::MatrixTimesVector, length, &[first.matrix, vector]),
            _ => self.finish_as(like, Op::VectorTimesMatrix, length, &[vector, first.matrix]),
        };
        let lanes = self.writer.split(self.shader.scalar(like.results[0]), product, length);
        Some(places.into_iter().map(|place| lanes[place]).collect())
    }
}

fn factors(terms: &[[Value; 2]], side: usize) -> Vec<Value> {
    terms.iter().map(|term| term[side]).collect()
}

//! Making and reading constants.

use llvm_sys::core::*;

use crate::text::{copy_bytes, copy_text};
use crate::value::raw_values;
use crate::{Context, Opcode, Type, Value};

fn raw_constants(values: &[Value]) -> Vec<llvm_sys::prelude::LLVMValueRef> {
    assert!(values.iter().all(|value| value.is_constant()), "not all constant: {values:?}");
    raw_values(values)
}

impl<'ctx> Type<'ctx> {
    /// An integer of this type, from the low bits of `value`.
    pub fn const_int(self, value: u64) -> Value<'ctx> {
        assert!(self.is_integer(), "{self}");
        let value = if self.bits() < 64 { value & ((1 << self.bits()) - 1) } else { value };
        Value::new(llvm!(LLVMConstInt(self.raw, value, 0)))
    }

    pub fn const_float(self, value: f64) -> Value<'ctx> {
        assert!(self.is_float(), "{self}");
        Value::new(llvm!(LLVMConstReal(self.raw, value)))
    }

    /// Zero, null, or an aggregate of them.
    pub fn zero(self) -> Value<'ctx> {
        Value::new(llvm!(LLVMConstNull(self.raw)))
    }

    pub fn all_ones(self) -> Value<'ctx> {
        Value::new(llvm!(LLVMConstAllOnes(self.raw)))
    }

    pub fn undefined(self) -> Value<'ctx> {
        Value::new(llvm!(LLVMGetUndef(self.raw)))
    }

    pub fn poison(self) -> Value<'ctx> {
        Value::new(llvm!(LLVMGetPoison(self.raw)))
    }

    /// An array whose elements have this type.
    pub fn const_array(self, elements: &[Value<'ctx>]) -> Value<'ctx> {
        let mut raw = raw_constants(elements);
        let (elements, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMConstArray2(self.raw, elements, count.into())))
    }

    /// A structure of this type.
    pub fn const_fields(self, fields: &[Value<'ctx>]) -> Value<'ctx> {
        let mut raw = raw_constants(fields);
        let (fields, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMConstNamedStruct(self.raw, fields, count)))
    }

    /// Assembly that can be called as a function of this type.
    pub fn inline_assembly(self, text: &str, constraints: &str, has_effects: bool) -> Value<'ctx> {
        Value::new(llvm!(LLVMGetInlineAsm(
            self.raw,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            has_effects.into(),
            0,
            llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0,
        )))
    }
}

impl Context {
    pub fn const_bool(&self, value: bool) -> Value<'_> {
        self.bool().const_int(value.into())
    }

    pub fn const_i32(&self, value: u32) -> Value<'_> {
        self.i32().const_int(value.into())
    }

    pub fn const_i64(&self, value: u64) -> Value<'_> {
        self.i64().const_int(value)
    }

    pub fn const_vector<'ctx>(&'ctx self, elements: &[Value<'ctx>]) -> Value<'ctx> {
        let mut raw = raw_constants(elements);
        Value::new(llvm!(LLVMConstVector(raw.as_mut_ptr(), raw.len() as u32)))
    }

    pub fn null(&self) -> Value<'_> {
        self.pointer().zero()
    }

    /// An array of exactly these bytes.
    pub fn const_bytes(&self, bytes: &[u8]) -> Value<'_> {
        Value::new(llvm!(LLVMConstStringInContext2(
            self.raw,
            bytes.as_ptr().cast(),
            bytes.len(),
            1
        )))
    }

    /// A structure with no padding.
    pub fn const_packed_structure<'ctx>(&'ctx self, fields: &[Value<'ctx>]) -> Value<'ctx> {
        let mut raw = raw_constants(fields);
        let (fields, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMConstStructInContext(self.raw, fields, count, 1)))
    }

    pub fn const_structure<'ctx>(&'ctx self, fields: &[Value<'ctx>]) -> Value<'ctx> {
        let mut raw = raw_constants(fields);
        let (fields, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMConstStructInContext(self.raw, fields, count, 0)))
    }
}

impl<'ctx> Value<'ctx> {
    fn is_small_integer(self) -> bool {
        !llvm!(LLVMIsAConstantInt(self.raw)).is_null()
            && self.ty().is_integer()
            && self.ty().bits() <= 64
    }

    /// A constant integer, zero-extended. A null pointer or one cast from an integer counts too.
    pub fn as_u64(self) -> Option<u64> {
        if self.is_constant_expression() && self.is(Opcode::IntToPtr) {
            return self.operand(0).as_u64();
        }
        if self.ty().is_pointer() && self.is_zero() {
            return Some(0);
        }
        self.is_small_integer().then(|| llvm!(LLVMConstIntGetZExtValue(self.raw)))
    }

    /// A constant integer, sign-extended.
    pub fn as_i64(self) -> Option<i64> {
        self.is_small_integer().then(|| llvm!(LLVMConstIntGetSExtValue(self.raw)))
    }

    pub fn as_f64(self) -> Option<f64> {
        let is_float = !llvm!(LLVMIsAConstantFP(self.raw)).is_null();
        is_float.then(|| llvm!(LLVMConstRealGetDouble(self.raw, &mut 0)))
    }

    /// Whether this is a constant zero, null, or aggregate of them.
    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.raw)) != 0
    }

    /// The bytes before the first NUL of a constant array, or of the constant variable that holds one.
    pub fn as_c_bytes(self) -> Option<Vec<u8>> {
        let array = if self.is_variable() {
            self.initializer().filter(|_| self.is_read_only())?
        } else {
            self
        };
        if array.is_zero() && !array.ty().is_pointer() {
            return Some(Vec::new());
        }
        let is_data = !llvm!(LLVMIsAConstantDataSequential(array.raw)).is_null();
        if !is_data || llvm!(LLVMIsConstantString(array.raw)) == 0 {
            return None;
        }
        let mut length = 0;
        let start = llvm!(LLVMGetAsString(array.raw, &mut length));
        let mut bytes = llvm!(copy_bytes(start, length));
        bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(length));
        Some(bytes)
    }

    /// As [`Value::as_c_bytes`], with invalid UTF-8 replaced.
    pub fn as_c_string(self) -> Option<String> {
        Some(String::from_utf8_lossy(&self.as_c_bytes()?).into_owned())
    }

    /// A field or element of a constant aggregate.
    pub fn element(self, index: u32) -> Option<Self> {
        Value::optional(llvm!(LLVMGetAggregateElement(self.checked(Self::is_constant), index)))
    }

    /// This constant pointer in another address space, or as an integer.
    pub fn const_pointer_cast(self, ty: Type<'ctx>) -> Self {
        Value::new(llvm!(LLVMConstPointerCast(self.checked(Self::is_constant), ty.raw)))
    }

    pub fn assembly_constraints(self) -> String {
        let raw = self.checked(Self::is_inline_assembly);
        llvm!(copy_text(|length| LLVMGetInlineAsmConstraintString(raw, length)))
    }

    pub fn assembly_text(self) -> String {
        let raw = self.checked(Self::is_inline_assembly);
        llvm!(copy_text(|length| LLVMGetInlineAsmAsmString(raw, length)))
    }
}

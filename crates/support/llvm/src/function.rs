//! Functions: their parameters and blocks, and moving or copying a body.

use std::collections::HashMap;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::text::{UNNAMED, c_string, linked_list};
use crate::{AttributePlace, Block, Linkage, Opcode, Type, Value};

impl<'ctx> Value<'ctx> {
    pub(crate) fn raw_function(self) -> LLVMValueRef {
        self.checked(Self::is_function)
    }

    pub fn parameters(self) -> Vec<Self> {
        let first = llvm!(LLVMGetFirstParam(self.raw_function()));
        linked_list(first, |item| llvm!(LLVMGetNextParam(item))).map(Value::new).collect()
    }

    pub fn parameter(self, index: usize) -> Self {
        assert!(index < llvm!(LLVMCountParams(self.raw_function())) as usize, "{self:?}");
        Value::new(llvm!(LLVMGetParam(self.raw, index as u32)))
    }

    /// The position of a parameter in its function.
    pub fn parameter_index(self) -> usize {
        let raw = self.checked(Self::is_parameter);
        linked_list(raw, |item| llvm!(LLVMGetPreviousParam(item))).count() - 1
    }

    pub fn blocks(self) -> Vec<Block<'ctx>> {
        let first = llvm!(LLVMGetFirstBasicBlock(self.raw_function()));
        linked_list(first, |item| llvm!(LLVMGetNextBasicBlock(item))).map(Block::new).collect()
    }

    pub fn entry_block(self) -> Block<'ctx> {
        Block::new(llvm!(LLVMGetFirstBasicBlock(self.raw_function())))
    }

    pub fn append_block(self, name: &str) -> Block<'ctx> {
        let (context, name) = (self.raw_context(), c_string(name));
        Block::new(llvm!(LLVMAppendBasicBlockInContext(
            context,
            self.raw_function(),
            name.as_ptr()
        )))
    }

    /// A function's instructions, in the order of its text.
    pub fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Self> {
        let mut calls = self.users();
        calls.retain(|user| user.is_call() && user.callee() == self);
        calls.reverse();
        calls
    }

    pub fn is_intrinsic(self) -> bool {
        self.is_function() && llvm!(LLVMGetIntrinsicID(self.raw)) != 0
    }

    /// Of a function or a call.
    pub fn calling_convention(self) -> u32 {
        if self.is_function() {
            llvm!(LLVMGetFunctionCallConv(self.raw))
        } else {
            llvm!(LLVMGetInstructionCallConv(self.checked(Self::is_call)))
        }
    }

    pub fn set_calling_convention(self, convention: u32) {
        if self.is_function() {
            llvm!(LLVMSetFunctionCallConv(self.raw, convention));
        } else {
            llvm!(LLVMSetInstructionCallConv(self.checked(Self::is_call), convention));
        }
    }

    pub fn personality(self) -> Option<Self> {
        (llvm!(LLVMHasPersonalityFn(self.raw_function())) != 0)
            .then(|| Value::new(llvm!(LLVMGetPersonalityFn(self.raw))))
    }

    pub fn set_personality(self, personality: Option<Self>) {
        let raw = personality.map_or(std::ptr::null_mut(), |personality| personality.raw);
        llvm!(LLVMSetPersonalityFn(self.raw_function(), raw));
    }

    /// Makes a function a declaration.
    pub fn delete_body(self) {
        // The debug records of an emptied block stay in the context under its address, and a later block
        // there would inherit them. So each block gets a last instruction, to take them with it.
        let instructions = self.instructions();
        let builder = llvm!(LLVMCreateBuilderInContext(LLVMGetTypeContext(self.ty().raw)));
        for block in self.blocks() {
            llvm!(LLVMPositionBuilderAtEnd(builder, block.raw()));
            llvm!(LLVMBuildUnreachable(builder));
        }
        llvm!(LLVMDisposeBuilder(builder));
        instructions.into_iter().rev().for_each(Value::erase);
        for block in self.blocks() {
            llvm!(LLVMDeleteBasicBlock(block.raw()));
        }
        self.set_personality(None);
        llvm!(LLVMGlobalClearMetadata(self.raw));
        self.set_linkage(Linkage::External);
        self.set_comdat(None);
    }

    /// A function with no body in the same module, with this one's function attributes.
    fn sibling(self, name: &str, ty: Type<'ctx>) -> Self {
        let module = llvm!(LLVMGetGlobalParent(self.raw_function()));
        let new = Value::new(llvm!(LLVMAddFunction(module, c_string(name).as_ptr(), ty.raw)));
        new.copy_attributes(AttributePlace::Function, self, AttributePlace::Function);
        new.set_calling_convention(self.calling_convention());
        new.set_personality(self.personality());
        new
    }

    /// Moves this function's body, name, linkage, function attributes and debug subprogram to a new
    /// function of type `ty`, and returns that.
    ///
    /// The body still uses the old parameters, and callers the old function: replace the uses of both,
    /// then erase the old function. Attributes of parameters and of the result are not copied.
    pub fn move_body_to_new_function(self, ty: Type<'ctx>) -> Self {
        let name = self.name();
        self.set_name("");
        let new = self.sibling(&name, ty);
        new.set_linkage(self.linkage());
        new.set_visibility(self.visibility());
        new.share_comdat(self);
        new.set_subprogram(self.subprogram());
        for block in self.blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block.raw()));
            llvm!(LLVMAppendExistingBasicBlock(new.raw, block.raw()));
        }
        self.delete_body();
        new
    }

    /// An internal copy of this function. To a debugger the copy has the original inlined in it.
    pub fn clone_function(self, name: &str) -> Self {
        let new = self.sibling(name, self.value_type());
        new.set_linkage(Linkage::Internal);
        new.copy_attributes(AttributePlace::Return, self, AttributePlace::Return);
        let mut copies = HashMap::new();
        for (index, (old, copy)) in self.parameters().into_iter().zip(new.parameters()).enumerate()
        {
            let place = AttributePlace::Parameter(index);
            new.copy_attributes(place, self, place);
            copy.set_name(&old.name());
            copies.insert(old, copy);
        }
        let blocks: HashMap<_, _> = (self.blocks().into_iter())
            .map(|block| (block, new.append_block(&block.as_value().name())))
            .collect();
        copies.extend(blocks.iter().map(|(old, copy)| (old.as_value(), copy.as_value())));
        for old in self.instructions() {
            copies.insert(old, old.copy_to_end(blocks[&old.block()], &blocks));
        }
        new.copy_subprogram(self);
        let mut rescoped = HashMap::new();
        for copy in new.instructions() {
            for (index, operand) in copy.operands().into_iter().enumerate() {
                if let Some(&replacement) = copies.get(&operand) {
                    copy.set_operand(index, replacement);
                }
            }
            copy.rescope_locations(new, &mut rescoped);
        }
        new
    }

    /// The C API cannot change a phi's blocks, so a phi is built anew with them mapped by `blocks`.
    fn copy_to_end(self, block: Block<'ctx>, blocks: &HashMap<Block<'ctx>, Block<'ctx>>) -> Self {
        if !self.is(Opcode::Phi) {
            let copy = Value::new(llvm!(LLVMInstructionClone(self.raw)));
            block.insert(copy, None, &self.name());
            return copy;
        }
        let builder = llvm!(LLVMCreateBuilderInContext(self.raw_context()));
        llvm!(LLVMPositionBuilderAtEnd(builder, block.raw()));
        let copy = Value::new(llvm!(LLVMBuildPhi(builder, self.ty().raw, UNNAMED)));
        llvm!(LLVMDisposeBuilder(builder));
        for (value, source) in self.incoming() {
            copy.add_incoming(value, blocks[&source]);
        }
        copy
    }
}

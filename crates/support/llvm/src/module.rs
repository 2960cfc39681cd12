//! Modules: reading, writing, linking and optimising them, and finding and adding their globals.

use std::fmt;
use std::ptr::null_mut;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::transforms::pass_builder::*;

use crate::text::{c_string, copy_c_string, linked_list, take_buffer, take_message};
use crate::types::raw_types;
use crate::{Context, Error, Linkage, Metadata, TargetMachine, Type, Value};

pub struct Module<'ctx> {
    pub(crate) raw: LLVMModuleRef,
    context: &'ctx Context,
}

fn copy_to_buffer(bytes: &[u8]) -> LLVMMemoryBufferRef {
    llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
        bytes.as_ptr().cast(),
        bytes.len(),
        c"".as_ptr()
    ))
}

impl Context {
    pub fn new_module(&self, name: &str) -> Module<'_> {
        let raw = llvm!(LLVMModuleCreateWithNameInContext(c_string(name).as_ptr(), self.raw));
        Module { raw, context: self }
    }

    pub fn parse_bitcode(&self, bitcode: &[u8]) -> Result<Module<'_>, Error> {
        let (buffer, mut raw) = (copy_to_buffer(bitcode), null_mut());
        let failed = llvm!(LLVMParseBitcodeInContext2(self.raw, buffer, &mut raw)) != 0;
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        self.check(failed).map(|()| Module { raw, context: self })
    }

    /// A module whose function bodies are read only as [`Module::link`] needs them. Until then only its
    /// globals may be looked at.
    pub fn read_bitcode_lazily(&self, bitcode: &[u8]) -> Result<Module<'_>, Error> {
        let mut raw = null_mut();
        let status =
            llvm!(LLVMGetBitcodeModuleInContext2(self.raw, copy_to_buffer(bitcode), &mut raw));
        self.check(status != 0).map(|()| Module { raw, context: self })
    }

    pub fn parse_text(&self, text: &str) -> Result<Module<'_>, Error> {
        let (buffer, mut raw, mut message) =
            (copy_to_buffer(text.as_bytes()), null_mut(), null_mut());
        let parse = llvm_sys::ir_reader::LLVMParseIRInContext2;
        let failed = llvm!(parse(self.raw, buffer, &mut raw, &mut message)) != 0;
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        let message = llvm!(take_message(message));
        if failed { Err(Error(message)) } else { Ok(Module { raw, context: self }) }
    }
}

impl<'ctx> Module<'ctx> {
    pub fn context(&self) -> &'ctx Context {
        self.context
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        llvm!(take_buffer(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub fn verify(&self) -> Result<(), Error> {
        let (action, mut message) = (LLVMVerifierFailureAction::LLVMReturnStatusAction, null_mut());
        let failed = llvm!(LLVMVerifyModule(self.raw, action, &mut message)) != 0;
        let message = llvm!(take_message(message));
        if failed { Err(Error(message)) } else { Ok(()) }
    }

    /// Adds `other`. Its internal and `linkonce` definitions come only if something uses them.
    pub fn link(&self, other: Module<'ctx>) -> Result<(), Error> {
        let other = std::mem::ManuallyDrop::new(other);
        self.context.check(llvm!(llvm_sys::linker::LLVMLinkModules2(self.raw, other.raw)) != 0)
    }

    /// Adds from a library those definitions that this module declares, with all that they need, and
    /// reads no others. They arrive as `linkonce_odr`. The library takes this module's target.
    pub fn link_on_demand(&self, bitcode: &[u8]) -> Result<(), Error> {
        let library = self.context.read_bitcode_lazily(bitcode)?;
        library.set_target(&self.triple(), &self.data_layout());
        for global in library.functions().into_iter().chain(library.variables()) {
            if !global.is_declaration() && global.linkage() == Linkage::External {
                global.set_linkage(Linkage::LinkOnceOdr);
            }
        }
        self.link(library)
    }

    /// Runs a pipeline in the syntax of `opt -passes`, such as `default<O2>` or `function(sroa)`.
    pub fn run_passes(&self, pipeline: &str, machine: Option<&TargetMachine>) -> Result<(), Error> {
        self.run_passes_within(None, pipeline, machine)
    }

    /// Runs a pipeline of function passes, such as `sroa,simplifycfg`, on one of the module's functions.
    pub fn run_passes_on(
        &self,
        function: Value<'ctx>,
        pipeline: &str,
        machine: &TargetMachine,
    ) -> Result<(), Error> {
        self.run_passes_within(Some(function), pipeline, Some(machine))
    }

    fn run_passes_within(
        &self,
        function: Option<Value<'ctx>>,
        pipeline: &str,
        machine: Option<&TargetMachine>,
    ) -> Result<(), Error> {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        let vectorises = machine.is_some_and(|machine| machine.vectorises).into();
        llvm!(LLVMPassBuilderOptionsSetLoopVectorization(options, vectorises));
        llvm!(LLVMPassBuilderOptionsSetLoopInterleaving(options, vectorises));
        llvm!(LLVMPassBuilderOptionsSetSLPVectorization(options, vectorises));
        let machine = machine.map_or(null_mut(), |machine| machine.raw);
        let pipeline = c_string(pipeline);
        let error = match function.map(Value::raw_function) {
            Some(raw) => llvm!(LLVMRunPassesOnFunction(raw, pipeline.as_ptr(), machine, options)),
            None => llvm!(LLVMRunPasses(self.raw, pipeline.as_ptr(), machine, options)),
        };
        llvm!(LLVMDisposePassBuilderOptions(options));
        if error.is_null() {
            return self.context.check(false);
        }
        let message = llvm!(LLVMGetErrorMessage(error));
        let text = llvm!(copy_c_string(message));
        llvm!(LLVMDisposeErrorMessage(message));
        Err(Error(text))
    }

    pub fn triple(&self) -> String {
        llvm!(copy_c_string(LLVMGetTarget(self.raw)))
    }

    pub fn data_layout(&self) -> String {
        llvm!(copy_c_string(LLVMGetDataLayoutStr(self.raw)))
    }

    pub fn set_target(&self, triple: &str, data_layout: &str) {
        llvm!(LLVMSetTarget(self.raw, c_string(triple).as_ptr()));
        llvm!(LLVMSetDataLayout(self.raw, c_string(data_layout).as_ptr()));
    }

    /// The distance between elements of this type in an array.
    pub fn size_of(&self, ty: Type<'ctx>) -> u64 {
        assert!(ty.is_sized(), "{ty}");
        llvm!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw), ty.raw))
    }

    pub fn alignment_of(&self, ty: Type<'ctx>) -> u32 {
        assert!(ty.is_sized(), "{ty}");
        llvm!(LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.raw), ty.raw))
    }

    pub fn offset_of(&self, structure: Type<'ctx>, field: u32) -> u64 {
        assert!(structure.kind() == crate::TypeKind::Struct, "{structure}");
        assert!((field as usize) < structure.parts().len(), "{structure}");
        llvm!(LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.raw), structure.raw, field))
    }

    /// Replaces the assembly at file scope.
    pub fn set_assembly(&self, text: &str) {
        llvm!(LLVMSetModuleInlineAsm2(self.raw, text.as_ptr().cast(), text.len()));
    }

    pub fn append_assembly(&self, text: &str) {
        llvm!(LLVMAppendModuleInlineAsm(self.raw, text.as_ptr().cast(), text.len()));
    }

    pub fn strip_debug_information(&self) {
        llvm!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw));
    }

    pub fn named_metadata(&self, name: &str) -> Vec<Metadata<'ctx>> {
        let name = c_string(name);
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr()));
        let mut nodes = vec![null_mut(); count as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), nodes.as_mut_ptr()));
        nodes.into_iter().map(|node| Value::new(node).as_metadata()).collect()
    }

    pub fn functions(&self) -> Vec<Value<'ctx>> {
        let first = llvm!(LLVMGetFirstFunction(self.raw));
        linked_list(first, |item| llvm!(LLVMGetNextFunction(item))).map(Value::new).collect()
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<Value<'ctx>> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(&self) -> Vec<Value<'ctx>> {
        let first = llvm!(LLVMGetFirstGlobal(self.raw));
        linked_list(first, |item| llvm!(LLVMGetNextGlobal(item))).map(Value::new).collect()
    }

    pub fn aliases(&self) -> Vec<Value<'ctx>> {
        let first = llvm!(LLVMGetFirstGlobalAlias(self.raw));
        linked_list(first, |item| llvm!(LLVMGetNextGlobalAlias(item))).map(Value::new).collect()
    }

    /// The functions that the loader resolves, which the `ifunc` and `target_clones` attributes make.
    pub fn indirect_functions(&self) -> Vec<Value<'ctx>> {
        let first = llvm!(LLVMGetFirstGlobalIFunc(self.raw));
        linked_list(first, |item| llvm!(LLVMGetNextGlobalIFunc(item))).map(Value::new).collect()
    }

    pub fn function(&self, name: &str) -> Option<Value<'ctx>> {
        Value::optional(llvm!(LLVMGetNamedFunctionWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    pub fn variable(&self, name: &str) -> Option<Value<'ctx>> {
        Value::optional(llvm!(LLVMGetNamedGlobalWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        )))
    }

    /// The direct calls of the function with this name, if there is one.
    pub fn calls_of(&self, name: &str) -> Vec<Value<'ctx>> {
        self.function(name).map(Value::calls).unwrap_or_default()
    }

    /// Adds an external function with no body. LLVM adds a suffix if the name is taken.
    pub fn add_function(&self, name: &str, ty: Type<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMAddFunction(self.raw, c_string(name).as_ptr(), ty.raw)))
    }

    /// The function with this name, declared with type `ty` if there is none.
    pub fn declare_function(&self, name: &str, ty: Type<'ctx>) -> Value<'ctx> {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Declares an intrinsic such as `llvm.umin`, for the types by which it is overloaded.
    pub fn intrinsic(&self, name: &str, overloads: &[Type<'ctx>]) -> Value<'ctx> {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert_ne!(id, 0, "LLVM has no intrinsic `{name}`");
        assert_eq!(llvm!(LLVMIntrinsicIsOverloaded(id)) != 0, !overloads.is_empty(), "{name}");
        let (types, count) = raw_types(overloads);
        Value::new(llvm!(LLVMGetIntrinsicDeclaration(self.raw, id, types, count as usize)))
    }

    /// Adds an external variable with no initialiser.
    pub fn add_variable(&self, name: &str, ty: Type<'ctx>, address_space: u32) -> Value<'ctx> {
        let name = c_string(name);
        Value::new(llvm!(LLVMAddGlobalInAddressSpace(
            self.raw,
            ty.raw,
            name.as_ptr(),
            address_space
        )))
    }

    /// Adds a private, read-only variable.
    pub fn add_constant(&self, name: &str, value: Value<'ctx>) -> Value<'ctx> {
        let variable = self.add_variable(name, value.ty(), 0);
        variable.set_initializer(value);
        variable.set_read_only(true);
        variable.set_linkage(Linkage::Private);
        variable.set_address_insignificant();
        variable
    }

    /// Adds a private string that ends in NUL, and returns its address.
    pub fn add_c_string(&self, text: impl AsRef<[u8]>) -> Value<'ctx> {
        let string =
            self.add_constant("string", self.context.const_bytes(&[text.as_ref(), &[0]].concat()));
        string.set_alignment(1);
        string
    }

    /// Removes an appending array such as `llvm.global_ctors` or `llvm.used`, and returns its elements.
    pub fn take_list(&self, name: &str) -> Vec<Value<'ctx>> {
        let Some(list) = self.variable(name) else { return Vec::new() };
        let elements = list.initializer().map(Value::operands).unwrap_or_default();
        list.erase();
        elements
    }

    fn append_to_list(&self, name: &str, element: Value<'ctx>) -> Value<'ctx> {
        let mut elements = self.take_list(name);
        elements.push(element);
        let array = element.ty().const_array(&elements);
        let list = self.add_variable(name, array.ty(), 0);
        list.set_initializer(array);
        list.set_linkage(Linkage::Appending);
        list
    }

    fn add_to_run_list(&self, list: &str, function: Value<'ctx>, priority: u32) {
        let fields = [self.context.const_i32(priority), function, self.context.null()];
        self.append_to_list(list, self.context.const_structure(&fields));
    }

    /// Runs `function` at load. Lower priorities run first, and the default is 65535.
    pub fn add_constructor(&self, function: Value<'ctx>, priority: u32) {
        self.add_to_run_list("llvm.global_ctors", function, priority);
    }

    pub fn add_destructor(&self, function: Value<'ctx>, priority: u32) {
        self.add_to_run_list("llvm.global_dtors", function, priority);
    }

    /// Stops the optimiser from removing or changing a global. The linker still may.
    pub fn keep(&self, global: Value<'ctx>) {
        let address = global.const_pointer_cast(self.context.pointer());
        self.append_to_list("llvm.compiler.used", address).set_section("llvm.metadata");
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Module { raw: llvm!(LLVMCloneModule(self.raw)), context: self.context }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.raw));
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&llvm!(take_message(LLVMPrintModuleToString(self.raw))))
    }
}

//! The calls through which rewritten source describes the blocks that Clang outlines for it.
//!
//! They are consumed before any pass runs, which turns each block into a region or a kernel of
//! [`crate::markers`]. No object file holds them, so they may change freely.
//!
//! A block is a captured statement in C and a lambda that is called at once in C++. The marker that
//! runs it follows it in the same function, and names it by [`Outline::Region`]. A block's number is
//! unique in the rewritten text, but each instance of a template repeats it.

/// Clang's `annotate` attribute with this text makes every instance of a template's variable a
/// [`crate::markers::Declaration::Resident`].
pub const RESIDENT_ANNOTATION: &str = "warpline-resident";

functions! {
    Outline {
        /// The first call of a block.
        Body = "void" body "int block, int role, const char *directive, const char *place";
        /// Declares the block's next parameter, a [`crate::markers::Counter`], and returns it.
        IntegerParameter = "long" integer_parameter "int counter";
        /// Declares the block's next parameter and returns it.
        PointerParameter = "void *" pointer_parameter "void";
        /// In a kernel: the captured `address` is that of its next argument, which has these
        /// [`crate::offload::flags`]. It has `flags_apart` instead if the teams cannot tell whether they
        /// share one copy of it.
        Bind = "void" bind "const char *name, unsigned flags, void *address, unsigned long size, unsigned flags_apart";
        /// The flags of a kernel's next argument, or 0 if it does not use that.
        Flags = "unsigned" flags "int block";
        /// From here to the end of the block, each write to `variable` sets `stamp` to `value`. Where some
        /// write cannot be seen, one thread runs the block's loop if that `may_be_serial`.
        Watch = "void" watch "void *variable, long *stamp, long value, int may_be_serial, unsigned long size";
        /// In a kernel: the globals that its blocks use, and no directive declares, become further arguments.
        /// Those among the `named` symbols, which spaces part, follow OpenMP's defaults. The others are mapped.
        TakeGlobals = "void" take_globals "const char *named";
        /// The function that a block becomes or, for a kernel, its [`crate::offload::Kernel`].
        Region = "void *" region "int block";
        /// Whether a kernel uses an argument.
        IsUsed = "int" is_used "int block, int argument";
        /// From here on, the storage of a local is at `address` instead.
        Alias = "void" alias "void *local, void *address";
        /// Returns memory from an allocator for the local that a later [`Outline::Occupy`] of the same
        /// function and `number` names.
        Reserve = "void *" reserve "int number, unsigned long allocator";
        /// A local lies in reserved memory from its start. The alignment and the size are constants.
        Occupy = "void" occupy "int number, void *local, unsigned long alignment, unsigned long size";
        /// Gives a local its variable's name. Only Fortran needs it, since Flang names no value.
        Name = "void" name "void *local, const char *name";
        /// A firstprivate scalar has just got its value. `size` is 0 if it is no scalar after all. A task
        /// may name the `original` in its creator and the `copy` in its block, with null for the other.
        FirstPrivate = "void" first_private "void *copy, void *original, const char *name, unsigned long size, int is_listed";
        /// Raises the alignment of a local or a global.
        Align = "void" align "void *variable, unsigned long alignment";
    }
}

choices! {
    /// What a block becomes.
    Role {
        Region = 0,
        Kernel = 1,
        /// An ordinary function with no captures, for C, which cannot define one inside another.
        Function = 2,
        /// A kernel that only the host runs, for `device(ancestor: 1)`.
        HostKernel = 3,
    }
}

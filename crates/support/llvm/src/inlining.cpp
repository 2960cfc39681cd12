// Inlines one call, which LLVM's C interface cannot. `instruction.rs` is the other side.

#include <llvm/IR/InstrTypes.h>
#include <llvm/Transforms/Utils/Cloning.h>

extern "C" bool warpline_inline_call(llvm::Value *call) {
  llvm::InlineFunctionInfo info;
  return llvm::InlineFunction(*llvm::cast<llvm::CallBase>(call), info, /*MergeAttributes=*/true)
      .isSuccess();
}

// Asks LLVM's AMDGPU back end about machine code, which no tool of LLVM's own can read into its passes.
//
// usage: oracle describe|mend PROCESSOR FEATURES [expert]
//
// Each line of input is instructions in hex, with spaces between, and gets one line of output.
//   describe  Five columns for the one instruction: its name, its flags, what it reads, what it writes,
//             and the waits that see it out. The line is empty if LLVM cannot decode it.
//   mend      The instructions after the wait and hazard passes, with `;` between. Those of the input
//             are `=`, followed by their text if they have a wait built in.

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/InitializePasses.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include <iostream>

// The back end's headers are not installed, but its static libraries have these.
namespace llvm {
struct SIInstrInfo {
  int pseudoToMCOpcode(int) const;
  void fixImplicitOperands(MachineInstr &) const;
};
namespace AMDGPU {
enum class OpName : uint8_t;
int16_t getNamedOperandIdx(uint16_t, OpName);
OpName getOperandIdxName(uint16_t, int16_t);
MCRegister mc2PseudoReg(MCRegister);
MCRegister getMCReg(MCRegister, const MCSubtargetInfo &);
} // namespace AMDGPU
} // namespace llvm

using namespace llvm;

namespace {

// Bits of `TSFlags`.
constexpr unsigned DirectLoad = 28, Interpolation = 29;
constexpr std::pair<unsigned, const char *> Flags[] = {
    {0, "salu"},      {1, "valu"},      {14, "sdwa"},   {15, "dpp"},    {16, "transcendental"},
    {19, "smem"},     {38, "tensorcnt"}, {41, "asynccnt"}, {54, "mai"},  {55, "dot"},
    {57, "atomic"},   {58, "atomic"},   {59, "wmma"},   {63, "wmma"}};

class Oracle {
public:
  Oracle(const TargetMachine &Machine, const Function &Kernel, bool Describes)
      : Describes(Describes), Subtarget(*Machine.getSubtargetImpl(Kernel)), Info(*Subtarget.getInstrInfo()),
        Registers(*Subtarget.getRegisterInfo()), Hidden(reinterpret_cast<const SIInstrInfo &>(Info)),
        Context(Machine.getTargetTriple(), Machine.getMCAsmInfo(), &Registers, &Subtarget),
        Decoder(Machine.getTarget().createMCDisassembler(Subtarget, Context)),
        Printer(Machine.getTarget().createMCInstPrinter(Machine.getTargetTriple(), 0, *Machine.getMCAsmInfo(),
                                                        Info, Registers)) {
    for (unsigned Register = 1; Register < Registers.getNumRegs(); ++Register)
      if (Registers.getName(Register) == StringRef("SGPR_NULL"))
        Null = Register;
    for (unsigned Opcode = 0; Opcode < Info.getNumOpcodes(); ++Opcode) {
      Opcodes[Info.getName(Opcode)] = Opcode;
      int Real = Hidden.pseudoToMCOpcode(Opcode);
      if (Real < 0 || unsigned(Real) == Opcode)
        continue;
      auto [Entry, IsNew] = Pseudos.try_emplace(Real, Opcode);
      if (rank(Opcode) < rank(Entry->second))
        Entry->second = Opcode;
    }
  }

  std::string Line;

  void build(MachineFunction &Function) {
    MachineBasicBlock *Block = Function.CreateMachineBasicBlock();
    Function.push_back(Block);
    Function.getRegInfo().freezeReservedRegs();
    Function.getProperties().setNoVRegs().setNoPHIs().resetIsSSA().resetTracksLiveness();
    Given.clear();
    for (StringRef Hex : split(Line, ' ')) {
      // The decoder crashes if it looks for a literal and finds none.
      std::string Bytes = fromHex(Hex) + std::string(8, 0);
      MCInst Decoded;
      uint64_t Size;
      if (!Decoder->getInstruction(Decoded, Size, arrayRefFromStringRef(Bytes), 0, nulls()) || 2 * Size != Hex.size())
        return Given.clear();
      MachineInstr *Instruction = raise(*Block, Decoded);
      if (!Instruction)
        return Given.clear();
      Given.push_back(Instruction);
    }
    if (Describes)
      describe(*Block, *Given[0]);
  }

  void print(MachineFunction &Function) {
    ListSeparator Separator(";");
    for (MachineInstr &Instruction : Function.front().instrs()) {
      bool IsGiven = is_contained(Given, &Instruction);
      if (Given.empty() || (Describes && IsGiven))
        continue;
      outs() << Separator << (IsGiven ? "=" : "");
      if (!IsGiven || has(Instruction, DirectLoad) || has(Instruction, Interpolation))
        outs() << text(Instruction);
    }
    outs() << "\n";
    // If LLVM crashes on the next line, the count of lines says so.
    outs().flush();
  }

private:
  // Several pseudo-instructions may have one encoding. The plain one has the shortest name, except
  // that `_gfx9` spares the local data share `m0`, and `_threeaddr` lets a sum differ from its addend.
  size_t rank(unsigned Opcode) const {
    StringRef Name = Info.getName(Opcode);
    bool IsPreferred = (Name.starts_with("DS_") && Name.contains("_gfx9")) || Name.contains("_threeaddr");
    return IsPreferred ? 0 : Name.size();
  }

  static bool has(const MachineInstr &Instruction, unsigned Flag) {
    return Instruction.getDesc().TSFlags >> Flag & 1;
  }

  // Appends the pseudo-instruction that the passes know `Decoded` as.
  MachineInstr *raise(MachineBasicBlock &Block, const MCInst &Decoded) {
    unsigned Real = Decoded.getOpcode(), Pseudo = Pseudos.lookup_or(Real, Real);
    const MCInstrDesc &Description = Info.get(Pseudo);
    std::vector<MCOperand> Operands;
    for (unsigned Index = 0; Index < Description.getNumOperands(); ++Index) {
      AMDGPU::OpName Name = AMDGPU::getOperandIdxName(Pseudo, Index);
      bool IsNamed = AMDGPU::getNamedOperandIdx(Pseudo, Name) == int(Index) && Pseudo != Real;
      int Named = IsNamed ? AMDGPU::getNamedOperandIdx(Real, Name) : -1;
      bool IsPositional = Named < 0 && Info.get(Real).getNumOperands() == Description.getNumOperands();
      unsigned Source = IsPositional ? Index : Named;
      int Tied = Description.getOperandConstraint(Index, MCOI::TIED_TO);
      MCOperand Operand = Source < Decoded.getNumOperands() ? Decoded.getOperand(Source) : MCOperand::createImm(0);
      Operands.push_back(Tied >= 0 ? Operands[Tied] : Operand);
      bool MustBeRegister = Index < Description.getNumDefs();
      if (!Operands.back().isValid() || (MustBeRegister && !Operands.back().isReg()))
        return nullptr;
    }
    MachineInstrBuilder Builder = BuildMI(&Block, DebugLoc(), Description);
    for (auto [Index, Operand] : enumerate(Operands)) {
      if (Operand.isReg())
        Builder.addReg(AMDGPU::mc2PseudoReg(Operand.getReg()), getDefRegState(Index < Description.getNumDefs()));
      else
        Builder.addImm(Operand.isImm() ? Operand.getImm() : 0);
    }
    Hidden.fixImplicitOperands(*Builder);
    return Builder;
  }

  // Prints all but the last column. For that it appends soft waits, of which the pass keeps those
  // that have something to wait for.
  void describe(MachineBasicBlock &Block, const MachineInstr &Instruction) {
    const MCInstrDesc &Description = Instruction.getDesc();
    outs() << Info.getName(Instruction.getOpcode()) << "\t";
    for (auto [Flag, Word] : Flags)
      outs() << (has(Instruction, Flag) ? Word : "") << " ";
    outs() << (Description.mayLoad() ? "load " : "") << (Description.mayStore() ? "store " : "")
           << (Description.isBranch() || Description.isCall() ? "branch " : "") << (Description.isCall() ? "call " : "")
           << (Description.hasUnmodeledSideEffects() ? "side_effect" : "");
    for (bool IsWrite : {false, true}) {
      outs() << "\t";
      for (const MachineOperand &Operand : Instruction.operands())
        if (Operand.isReg() && Operand.getReg() && Operand.isDef() == IsWrite)
          outs() << Registers.getName(Operand.getReg()) << " ";
    }
    outs() << "\t";
    if (Description.isTerminator() || Description.isCall() ||
        Info.getName(Instruction.getOpcode()).starts_with("S_WAIT"))
      return Block.clear();
    auto Append = [&](StringRef Name) { return BuildMI(&Block, DebugLoc(), Info.get(Opcodes.at(Name))); };
    if (Subtarget.checkFeatures("+gfx12-insts")) {
      for (StringRef Counter : {"LOAD", "STORE", "SAMPLE", "BVH", "DS", "KM"})
        Append(("S_WAIT_" + Counter + "CNT_soft").str()).addImm(0);
    } else {
      Append("S_WAITCNT_soft").addImm(0);
      if (Subtarget.checkFeatures("+vscnt"))
        Append("S_WAITCNT_VSCNT_soft").addReg(Null).addImm(0);
    }
    Given.push_back(Append("S_NOP").addImm(0));
  }

  std::string text(const MachineInstr &Instruction) {
    MCInst Lowered;
    Lowered.setOpcode(Hidden.pseudoToMCOpcode(Instruction.getOpcode()));
    for (const MachineOperand &Operand : Instruction.explicit_operands())
      Lowered.addOperand(Operand.isReg() ? MCOperand::createReg(AMDGPU::getMCReg(Operand.getReg(), Subtarget))
                                         : MCOperand::createImm(Operand.getImm()));
    std::string Text;
    raw_string_ostream Stream(Text);
    Printer->printInst(&Lowered, 0, "", Subtarget, Stream);
    return StringRef(Text).trim().str();
  }

  bool Describes;
  const TargetSubtargetInfo &Subtarget;
  const TargetInstrInfo &Info;
  const TargetRegisterInfo &Registers;
  const SIInstrInfo &Hidden;
  MCContext Context;
  std::unique_ptr<MCDisassembler> Decoder;
  std::unique_ptr<MCInstPrinter> Printer;
  MCRegister Null;
  StringMap<unsigned> Opcodes;
  DenseMap<unsigned, unsigned> Pseudos;
  std::vector<MachineInstr *> Given;
};

struct Step : MachineFunctionPass {
  static inline char ID;
  std::function<void(MachineFunction &)> Run;

  Step(std::function<void(MachineFunction &)> Run) : MachineFunctionPass(ID), Run(Run) {}

  bool runOnMachineFunction(MachineFunction &Function) override {
    Run(Function);
    return true;
  }
};

} // namespace

int main(int Count, char **Arguments) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUDisassembler();
  PassRegistry &Registry = *PassRegistry::getPassRegistry();
  initializeCore(Registry);
  initializeAnalysis(Registry);
  initializeCodeGen(Registry);

  // Optimising drops soft waits that are not needed, but also adds a message before the end.
  bool Describes = StringRef(Arguments[1]) == "describe";
  CodeGenOptLevel Level = Describes ? CodeGenOptLevel::Default : CodeGenOptLevel::None;
  Triple Name("amdgcn-amd-amdhsa");
  std::string Error;
  TargetMachine *Machine = TargetRegistry::lookupTarget(Name, Error)->createTargetMachine(
      Name, Arguments[2], Arguments[3], {}, {}, {}, Level);
  LLVMContext Context;
  Module Unit("runs", Context);
  Unit.setTargetTriple(Name);
  Unit.setDataLayout(Machine->createDataLayout());
  auto *Signature = FunctionType::get(Type::getVoidTy(Context), false);
  Function *Kernel = Function::Create(Signature, Function::ExternalLinkage, "run", Unit);
  Kernel->setCallingConv(CallingConv::AMDGPU_KERNEL);
  Kernel->addFnAttr("amdgpu-expert-scheduling-mode", Count > 4 ? "true" : "false");
  ReturnInst::Create(Context, BasicBlock::Create(Context, "", Kernel));

  Oracle Judge(*Machine, *Kernel, Describes);
  legacy::FunctionPassManager Passes(&Unit);
  TargetPassConfig *Config = Machine->createPassConfig(Passes);
  Passes.add(Config);
  Passes.add(new MachineModuleInfoWrapperPass(Machine));
  Passes.add(new Step([&](MachineFunction &Function) { Judge.build(Function); }));
  std::vector<StringRef> Names = {"si-insert-waitcnts", "post-RA-hazard-rec", "amdgpu-wait-sgpr-hazards"};
  for (StringRef Pass : ArrayRef(Names).take_front(Describes ? 1 : Names.size()))
    Passes.add(Registry.getPassInfo(Pass)->createPass());
  Passes.add(new Step([&](MachineFunction &Function) { Judge.print(Function); }));
  Passes.add(createFreeMachineFunctionPass());
  Config->setInitialized();
  Passes.doInitialization();
  while (std::getline(std::cin, Judge.Line))
    Passes.run(*Kernel);
}

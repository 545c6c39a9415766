//! The instructions that matter here, and what all of them do to the stack.

pub const NOP: u8 = 0;
pub const ACONST_NULL: u8 = 1;
pub const ICONST_1: u8 = 4;
pub const SIPUSH: u8 = 17;
pub const LDC: u8 = 18;
pub const LDC_W: u8 = 19;
pub const LDC2_W: u8 = 20;
pub const ILOAD: u8 = 21;
pub const ALOAD: u8 = 25;
pub const ILOAD_0: u8 = 26;
pub const ALOAD_3: u8 = 45;
pub const IALOAD: u8 = 46;
pub const AALOAD: u8 = 50;
pub const SALOAD: u8 = 53;
pub const ISTORE: u8 = 54;
pub const ASTORE: u8 = 58;
pub const ISTORE_0: u8 = 59;
pub const ASTORE_3: u8 = 78;
pub const IASTORE: u8 = 79;
pub const AASTORE: u8 = 83;
pub const BASTORE: u8 = 84;
pub const SASTORE: u8 = 86;
pub const DUP: u8 = 89;
pub const DUP2_X2: u8 = 94;
pub const SWAP: u8 = 95;
pub const IINC: u8 = 132;
pub const IFEQ: u8 = 153;
pub const IFNE: u8 = 154;
pub const IF_ACMPNE: u8 = 166;
pub const GOTO: u8 = 167;
pub const JSR: u8 = 168;
pub const RET: u8 = 169;
pub const TABLESWITCH: u8 = 170;
pub const LOOKUPSWITCH: u8 = 171;
pub const IRETURN: u8 = 172;
pub const ARETURN: u8 = 176;
pub const RETURN: u8 = 177;
pub const GETSTATIC: u8 = 178;
pub const PUTSTATIC: u8 = 179;
pub const GETFIELD: u8 = 180;
pub const PUTFIELD: u8 = 181;
pub const INVOKEVIRTUAL: u8 = 182;
pub const INVOKESPECIAL: u8 = 183;
pub const INVOKESTATIC: u8 = 184;
pub const INVOKEINTERFACE: u8 = 185;
pub const INVOKEDYNAMIC: u8 = 186;
pub const NEW: u8 = 187;
pub const NEWARRAY: u8 = 188;
pub const ANEWARRAY: u8 = 189;
pub const ATHROW: u8 = 191;
pub const CHECKCAST: u8 = 192;
pub const INSTANCEOF: u8 = 193;
pub const WIDE: u8 = 196;
pub const MULTIANEWARRAY: u8 = 197;
pub const IFNULL: u8 = 198;
pub const IFNONNULL: u8 = 199;
pub const GOTO_W: u8 = 200;
pub const JSR_W: u8 = 201;

/// Of the operands. `None` for switches, for `wide` and for what is no instruction.
pub fn length(opcode: u8) -> Option<usize> {
    Some(match opcode {
        16 | LDC | ILOAD..=ALOAD | ISTORE..=ASTORE | RET | 188 => 1,
        SIPUSH | LDC_W | LDC2_W | IINC | IFEQ..=JSR | GETSTATIC..=INVOKESTATIC => 2,
        NEW | ANEWARRAY | CHECKCAST | INSTANCEOF | IFNULL | IFNONNULL => 2,
        MULTIANEWARRAY => 3,
        INVOKEINTERFACE | INVOKEDYNAMIC | GOTO_W | JSR_W => 4,
        TABLESWITCH | LOOKUPSWITCH | WIDE | 202.. => return None,
        _ => 0,
    })
}

/// The slots that an instruction takes from the stack and leaves there, where that depends on
/// neither the pool nor an operand. A long or a double has two.
pub fn stack_effect(opcode: u8) -> (usize, usize) {
    // Typed instructions come in the order int, long, float, double, reference.
    let width = |kind: u8| if matches!(kind, 1 | 3) { 2 } else { 1 };
    match opcode {
        9 | 10 | 14 | 15 | LDC2_W => (0, 2),
        1..=LDC_W | JSR | JSR_W | NEW => (0, 1),
        ILOAD..=ALOAD => (0, width(opcode - ILOAD)),
        ILOAD_0..=ALOAD_3 => (0, width((opcode - ILOAD_0) / 4)),
        IALOAD..=SALOAD => (2, width(opcode - IALOAD)),
        ISTORE..=ASTORE => (width(opcode - ISTORE), 0),
        ISTORE_0..=ASTORE_3 => (width((opcode - ISTORE_0) / 4), 0),
        IASTORE..=SASTORE => (2 + width(opcode - IASTORE), 0),
        // pop, pop2
        87 | 88 => (usize::from(opcode - 86), 0),
        // add, sub, mul, div, rem; then neg; the shifts; and, or, xor
        96..=115 => (2 * width(opcode % 2), width(opcode % 2)),
        116..=119 => (width(opcode % 2), width(opcode % 2)),
        120..=125 => (1 + width(opcode % 2), width(opcode % 2)),
        126..=131 => (2 * width(opcode % 2), width(opcode % 2)),
        // The conversions and the comparisons, and then newarray and arraylength
        133 | 135 | 140 | 141 => (1, 2),
        138 | 143 => (2, 2),
        136 | 137 | 142 | 144 | 149 | 150 => (2, 1),
        148 | 151 | 152 => (4, 1),
        134 | 139 | 145..=147 | 188..=190 | CHECKCAST | INSTANCEOF => (1, 1),
        IFEQ..=158 | TABLESWITCH | LOOKUPSWITCH | 194 | 195 | IFNULL | IFNONNULL => (1, 0),
        159..=IF_ACMPNE => (2, 0),
        _ => (0, 0),
    }
}

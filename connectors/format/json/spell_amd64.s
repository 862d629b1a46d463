//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define NUMBERS SI
#define TEXT_AT DI
#define STARTS  R8
#define ENDS    R9
#define DONE    CX
#define LAST    DX // where the last four numbers start

#define NOTHING Y8
#define SLOTS   Y9  // where the four slots start
#define ORDER   Y10
#define SKIPPED Y11 // the most zeros that are skipped
#define SHIFT   Y12 // one if a point moves the digits

#define QUADS(name, value) \
	DATA name<>+0(SB)/8, $value;  \
	DATA name<>+8(SB)/8, $value;  \
	DATA name<>+16(SB)/8, $value; \
	DATA name<>+24(SB)/8, $value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

QUADS(tooLarge, -0x2000000000000)     // bits that a number of fifteen digits can do without
QUADS(greatestShort, 99999999)
QUADS(hundredMillion, 100000000)
QUADS(hundredMillionFloat, 0x4197d78400000000)
QUADS(twoTo52, 0x4330000000000000)    // as a float, whose low bits are then a whole number
QUADS(byTenThousand, 109951163)       // over 2^40
QUADS(tenThousand, 10000)
QUADS(byHundred, 0x0000147b0000147b)  // over 2^19
QUADS(hundred, 0x0000006400000064)
QUADS(byTen, 0x199a199a199a199a)      // over 2^16
QUADS(ten, 0x000a000a000a000a)
QUADS(one, 1)
QUADS(eight, 8)
QUADS(slotSize, 16)
QUADS(slotsSize, 64)
QUADS(eachOne, 0x0101010101010101)

DATA slots<>+0(SB)/8, $0
DATA slots<>+8(SB)/8, $16
DATA slots<>+16(SB)/8, $32
DATA slots<>+24(SB)/8, $48
GLOBL slots<>(SB), RODATA|NOPTR, $32

// DIGITS turns numbers below 100 million into eight digits each, and counts their leading zeros.
#define DIGITS(n, zeros) \
	VPMULUDQ byTenThousand<>(SB), n, Y4; \
	VPSRLQ   $40, Y4, Y4;                \
	VPMULUDQ tenThousand<>(SB), Y4, Y5;  \
	VPSUBQ   Y5, n, n;                   \
	VPSLLQ   $32, n, n;                  \
	VPOR     Y4, n, n;                   \
	VPMULHUW byHundred<>(SB), n, Y4;     \
	VPSRLW   $3, Y4, Y4;                 \
	VPMULLW  hundred<>(SB), Y4, Y5;      \
	VPSUBW   Y5, n, n;                   \
	VPSLLD   $16, n, n;                  \
	VPOR     Y4, n, n;                   \
	VPMULHUW byTen<>(SB), n, Y4;         \
	VPMULLW  ten<>(SB), Y4, Y5;          \
	VPSUBW   Y5, n, n;                   \
	VPSLLW   $8, n, n;                   \
	VPOR     Y4, n, n;                   \
	VPCMPEQB n, NOTHING, Y4;             \
	VPADDQ   one<>(SB), Y4, Y5;          \
	VPANDN   Y4, Y5, Y4;                 \
	VPAND    eachOne<>(SB), Y4, Y4;      \
	VPSADBW  NOTHING, Y4, zeros

// func spellNumbers(p *part, numbers []int64, s *slotShape) (count int)
TEXT ·spellNumbers(SB), NOSPLIT, $0-48
	MOVQ           p+0(FP), AX
	MOVQ           part_text(AX), TEXT_AT
	MOVQ           part_starts(AX), STARTS
	MOVQ           part_ends(AX), ENDS
	MOVQ           numbers_base+8(FP), NUMBERS
	MOVQ           numbers_len+16(FP), LAST
	MOVQ           s+32(FP), AX
	VBROADCASTI128 slotShape_order(AX), ORDER
	VBROADCASTI128 slotShape_zero(AX), Y13
	VPBROADCASTQ   slotShape_mostSkipped(AX), SKIPPED
	VPBROADCASTQ   slotShape_shift(AX), SHIFT
	VPXOR          NOTHING, NOTHING, NOTHING
	VMOVDQU        slots<>(SB), SLOTS
	XORL           DONE, DONE
	SUBQ           $4, LAST
	JLT            done
	PCALIGN        $64

	// Y0 has the low eight digits and Y1 the high, and Y2 and Y3 count their zeros.
four:
	VMOVDQU  (NUMBERS)(DONE*8), Y0
	VPTEST   tooLarge<>(SB), Y0
	JNE      done
	VPCMPGTQ greatestShort<>(SB), Y0, Y1
	VMOVDQU  eight<>(SB), Y3
	VPTEST   Y1, Y1
	JEQ      low

	// The numbers are small enough for a quotient of floats to round down to the right one.
	VPOR     twoTo52<>(SB), Y0, Y1
	VSUBPD   twoTo52<>(SB), Y1, Y1
	VDIVPD   hundredMillionFloat<>(SB), Y1, Y1
	VROUNDPD $3, Y1, Y1
	VADDPD   twoTo52<>(SB), Y1, Y1
	VPXOR    twoTo52<>(SB), Y1, Y1
	VPMULUDQ hundredMillion<>(SB), Y1, Y4
	VPSUBQ   Y4, Y0, Y0
	DIGITS(Y1, Y3)

low:
	DIGITS(Y0, Y2)
	VPCMPEQQ     eight<>(SB), Y3, Y4
	VPAND        Y4, Y2, Y2
	VPADDQ       Y3, Y2, Y2
	VPMINUD      SKIPPED, Y2, Y2
	VPSUBQ       SHIFT, Y2, Y2
	VPADDQ       SLOTS, Y2, Y2
	VMOVDQU      Y2, (STARTS)(DONE*8)
	VPADDQ       slotSize<>(SB), SLOTS, Y2
	VMOVDQU      Y2, (ENDS)(DONE*8)
	VPADDQ       slotsSize<>(SB), SLOTS, SLOTS
	VPUNPCKLQDQ  Y0, Y1, Y2
	VPUNPCKHQDQ  Y0, Y1, Y3
	VPSHUFB      ORDER, Y2, Y2
	VPSHUFB      ORDER, Y3, Y3
	VPOR         Y13, Y2, Y2
	VPOR         Y13, Y3, Y3
	VMOVDQU      X2, (TEXT_AT)
	VMOVDQU      X3, 16(TEXT_AT)
	VEXTRACTI128 $1, Y2, 32(TEXT_AT)
	VEXTRACTI128 $1, Y3, 48(TEXT_AT)
	ADDQ         $64, TEXT_AT
	ADDQ         $4, DONE
	CMPQ         DONE, LAST
	JLE          four

done:
	MOVQ DONE, count+40(FP)
	VZEROUPPER
	RET

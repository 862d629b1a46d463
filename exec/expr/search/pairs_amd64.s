//go:build !purego

#include "textflag.h"

// SPREAD fills a register with the byte in AX.
#define SPREAD(X) \
	IMULL  $0x01010101, AX; \
	MOVD   AX, X;           \
	PSHUFD $0, X, X

// TEST16 adds to DX the 16 places from an offset on. Near the end it tests the last 16 again, and so needs no branch.
#define TEST16(offset) \
	MOVQ     $offset, CX;    \
	CMPQ     CX, BX;         \
	CMOVQGT  BX, CX;         \
	MOVOU    (SI)(CX*1), X2; \
	MOVOU    (DI)(CX*1), X3; \
	PCMPEQB  X0, X2;         \
	PCMPEQB  X1, X3;         \
	PAND     X3, X2;         \
	PMOVMSKB X2, AX;         \
	SHLQ     CX, AX;         \
	ORQ      AX, DX

// func pairs(s string, first, last byte, gap int) uint64
TEXT ·pairs(SB), NOSPLIT, $0-40
	MOVQ    s_base+0(FP), SI
	MOVQ    s_len+8(FP), BX
	MOVQ    gap+24(FP), DI
	SUBQ    DI, BX
	SUBQ    $16, BX          // the offset of the last 16 places
	ADDQ    SI, DI
	MOVBLZX first+16(FP), AX
	SPREAD(X0)
	MOVBLZX last+17(FP), AX
	SPREAD(X1)
	XORL    DX, DX
	TEST16(0)
	TEST16(16)
	TEST16(32)
	TEST16(48)
	MOVQ    DX, ret+32(FP)
	RET

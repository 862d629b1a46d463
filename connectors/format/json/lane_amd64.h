// What march and follow share.

#define LANE   DI
#define EDGE   BX
#define BASE   R8  // the payload's first byte, from which the rest count
#define START  R12 // of the value
#define CURSOR R13

#define NULL_WORD 0x6c6c756e

#define DIGIT_SHIFT Y11 // moves '0' to the lowest signed byte
#define NINES       Y12
#define COLONS      Y13

#define PREPARE_LANES SPLAT(0x50, X11, DIGIT_SHIFT); SPLAT(0x89, X12, NINES); SPLAT(0x3a, X13, COLONS)

// NOT_DIGITS gives DX a bit for each byte from CURSOR on that is not a digit.
#define NOT_DIGITS \
	VPADDB    (BASE)(CURSOR*1), DIGIT_SHIFT, Y1; \
	VPCMPGTB  NINES, Y1, Y1;                     \
	VPMOVMSKB Y1, DX

// SPECIAL64 gives mask a bit for each special byte among the 64 at CURSOR+offset.
#define SPECIAL64(offset, mask) \
	VMOVDQU   offset(BASE)(CURSOR*1), Y1;      \
	VMOVDQU   (offset+32)(BASE)(CURSOR*1), Y2; \
	SPECIAL(Y1, Y1);                           \
	SPECIAL(Y2, Y2);                           \
	VPMOVMSKB Y1, mask;                        \
	VPMOVMSKB Y2, DX;                          \
	SHLQ      $32, DX;                         \
	ORQ       DX, mask

// TRUE_OR_FALSE puts CURSOR after the word at START, and compares the word with the one of the two that it could be.
// It has no branch, as that could not be predicted.
#define TRUE_OR_FALSE \
	XORL    CURSOR, CURSOR;               \
	MOVL    $0x65757274, DX; /* true */   \
	MOVL    $0x65736c61, CX; /* alse */   \
	CMPB    (BASE)(START*1), $0x66;       \
	SETEQ   CURSOR;                       \
	CMOVLEQ CX, DX;                       \
	LEAL    4(START)(CURSOR*1), CURSOR;   \
	CMPL    DX, -4(BASE)(CURSOR*1)

// HASH gives AX the hashName of the text at at.
#define HASH(at) \
	VPCMPEQB  (BASE)(at*1), COLONS, Y1; \
	VPMOVMSKB Y1, CX;                   \
	TZCNTL    CX, CX;                   \
	MOVL      at, DX;                   \
	LEAL      -8(at)(CX*1), AX;         \
	CMPL      CX, $8;                   \
	CMOVLHI   AX, DX;                   \
	SHLL      $3, CX;                   \
	BZHIQ     CX, (BASE)(at*1), AX;     \
	BZHIQ     CX, (BASE)(DX*1), DX;     \
	MOVQ      $const_hashFactor, CX;    \
	LEAQ      (DX)(AX*2), AX;           \
	IMULQ     CX, AX;                   \
	SHRQ      $(64-const_hashBits), AX

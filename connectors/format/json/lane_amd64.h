// What march and follow share.

#define LANE   DI
#define EDGE   BX
#define BASE   R8  // the payload's first byte, from which the rest count
#define START  R12 // of the value
#define CURSOR R13

#define DIGIT_SHIFT Y11 // moves '0' to the lowest signed byte
#define NINES       Y12

#define PREPARE_DIGITS SPLAT(0x50, X11, DIGIT_SHIFT); SPLAT(0x89, X12, NINES)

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

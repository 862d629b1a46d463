//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"
#include "lane_amd64.h"

// Lanes that are in one state, at one kind of value, need no look at their own edge. March takes them along an edge
// in a loop for that kind alone. A lane at anything else drops out, to be left to follow.

#define FIRST   SI // of the lanes that march; those before it have dropped out
#define STOP    R9 // the end of the lanes
#define MASK    R10
#define LENGTH  R11
#define OFFSET  R14
#define RESUME  R15 // the loop that a lane dropped out of
#define LITERAL Y6

#define STATE 0(SP)
#define MARKS 8(SP) // of the edges so far

#define SHORT_STRINGS 0
#define LONG_STRINGS  1
#define NUMBERS       2
#define BOOLEANS      3
#define BRACKETS      4

// MATCH compares the lane with the literal, and puts START after it.
#define MATCH(mismatch) \
	MOVQ      lane_payload(LANE), BASE;     \
	MOVL      lane_at(LANE), START;         \
	VPCMPEQB  (BASE)(START*1), LITERAL, Y1; \
	VPMOVMSKB Y1, AX;                       \
	ANDNL     MASK, AX, AX;                 \
	JNE       mismatch;                     \
	ADDL      LENGTH, START

// SPECIAL32 gives AX a bit for each special byte among the 32 at from+offset.
#define SPECIAL32(offset, from) VMOVDQU offset(BASE)(from*1), Y1; SPECIAL(Y1, Y1); VPMOVMSKB Y1, AX

#define HASH_OF(offset, lane) \
	MOVQ    (offset+lane_payload)(lane), BASE; \
	MOVL    (offset+lane_at)(lane), START;     \
	VMOVDQU (BASE)(START*1), Y0;               \
	HASH(START)

// NEXT_LANE goes round the loop, and then on to the next edge.
#define NEXT_LANE(loop) ADDQ $lane__size, LANE; CMPQ LANE, STOP; JNE loop; JMP crossed

// TAKE stores the span from START up to CURSOR.
#define TAKE \
	CMPL CURSOR, lane_end(LANE);          \
	JHI  drop;                            \
	MOVL CURSOR, lane_at(LANE);           \
	MOVQ lane_spans(LANE), AX;            \
	MOVL START, span_start(AX)(OFFSET*1); \
	MOVL CURSOR, span_end(AX)(OFFSET*1)

// HAND_OVER leaves in the lane what follow needs.
#define HAND_OVER MOVQ STATE, AX; MOVQ AX, lane_edge(LANE); MOVL MARKS, AX; MOVL AX, lane_marks(LANE)

// func enter(lanes []lane, payloads [][]byte, spans []span, width int) (entered int)
TEXT ·enter(SB), NOSPLIT, $0-88
	MOVQ lanes_base+0(FP), LANE
	MOVQ payloads_base+24(FP), SI
	MOVQ payloads_len+32(FP), CX
	MOVQ spans_base+48(FP), DX
	MOVQ width+72(FP), R11
	MOVQ CX, R10
	JMP  entering

unfit:
	MOVL $const_unfollowed, span_start(DX)
	DECQ R10
	JMP  entered

payload:
	MOVQ 0(SI), BASE
	MOVQ 8(SI), CURSOR
	LEAQ const_Padding(CURSOR), AX
	CMPQ AX, 16(SI)
	JGT  unfit
	CMPQ CURSOR, $const_maxPayload
	JGT  unfit
	MOVQ BASE, lane_payload(LANE)
	MOVQ DX, lane_spans(LANE)
	MOVL CURSOR, lane_end(LANE)
	MOVL $0, lane_at(LANE)
	ADDQ $lane__size, LANE

entered:
	ADDQ $24, SI
	LEAQ (DX)(R11*8), DX

entering:
	DECQ CX
	JGE  payload
	MOVQ R10, entered+80(FP)
	RET

// func march(start *edge, lanes []lane) (left int)
TEXT ·march(SB), NOSPLIT, $16-40
	PREPARE_SPECIAL
	PREPARE_LANES
	MOVQ   start+0(FP), EDGE
	MOVQ   lanes_base+8(FP), FIRST
	MOVQ   lanes_len+16(FP), STOP
	IMUL3Q $lane__size, STOP, STOP
	ADDQ   FIRST, STOP
	MOVL   $0, MARKS
	JMP    state

crossed:
	MOVBLZX edge_marks(EDGE), AX
	ORL     AX, MARKS
	MOVQ    edge_next(EDGE), EDGE

	// The first lane chooses the edge and the loop.
state:
	MOVQ EDGE, STATE
	MOVQ FIRST, LANE
	CMPQ LANE, STOP
	JEQ  done
	CMPB edge_action(EDGE), $const_branch
	JNE  try

	// A few odd rows are enough to make a branch. Rows are taken to be alike there if the first and the last are.
	HASH_OF(-lane__size, STOP)
	MOVL AX, MASK
	HASH_OF(0, LANE)
	CMPL AX, MASK
	JNE  disband
	MOVQ edge_table(EDGE), EDGE
	MOVQ table_edges(EDGE)(AX*8), EDGE

try:
	VMOVDQU edge_literal(EDGE), LITERAL
	MOVL    edge_mask(EDGE), MASK
	MOVL    edge_length(EDGE), LENGTH
	MOVL    edge_offset(EDGE), OFFSET
	MATCH(other)
	MOVBLZX edge_action(EDGE), AX
	CMPL    AX, $const_accept
	JEQ     accepting
	MOVL    $BRACKETS, RESUME
	CMPL    AX, $const_markStart
	JEQ     brackets
	CMPL    AX, $const_markEnd
	JEQ     brackets
	CMPL    AX, $const_takeName
	JEQ     names
	CMPL    AX, $const_takeScalar
	JNE     disband
	MOVBLZX (BASE)(START*1), AX
	MOVL    $BOOLEANS, RESUME
	CMPL    AX, $0x66              // f
	JEQ     booleans
	CMPL    AX, $0x74              // t
	JEQ     booleans
	MOVL    $NUMBERS, RESUME
	CMPL    AX, $0x39
	JHI     other
	CMPL    AX, $0x22
	JNE     numbers
	MOVL    $LONG_STRINGS, RESUME
	CMPB    edge_group(EDGE), $const_longStrings
	JEQ     longStrings
	MOVL    $SHORT_STRINGS, RESUME
	JMP     shortStrings

	// A name is a string whose opening quote ends the literal.
names:
	DECL LENGTH
	MOVL $SHORT_STRINGS, RESUME
	JMP  shortStrings

other:
	MOVQ  edge_other(EDGE), EDGE
	TESTQ EDGE, EDGE
	JNE   try

disband:
	HAND_OVER
	ADDQ $lane__size, LANE
	CMPQ LANE, STOP
	JNE  disband
	MOVQ STOP, FIRST

done:
	MOVQ FIRST, AX
	SUBQ lanes_base+8(FP), AX
	XORL DX, DX
	MOVL $lane__size, CX
	DIVQ CX
	MOVQ AX, left+32(FP)
	VZEROUPPER
	RET

	// The lane changes places with the first, which has had its turn.
#define DROP_OUT \
	HAND_OVER;                          \
	VMOVDQU (LANE), Y0;                 \
	VMOVDQU (lane__size-32)(LANE), Y1;  \
	VMOVDQU (FIRST), Y2;                \
	VMOVDQU (lane__size-32)(FIRST), Y3; \
	VMOVDQU Y2, (LANE);                 \
	VMOVDQU Y3, (lane__size-32)(LANE);  \
	VMOVDQU Y0, (FIRST);                \
	VMOVDQU Y1, (lane__size-32)(FIRST); \
	ADDQ    $lane__size, FIRST

drop:
	DROP_OUT
	ADDQ $lane__size, LANE
	CMPQ LANE, STOP
	JEQ  crossed
	CMPL RESUME, $LONG_STRINGS
	JCS  shortStrings
	JEQ  longStrings
	CMPL RESUME, $BOOLEANS
	JCS  numbers
	JEQ  booleans
	JMP  brackets
	PCALIGN $64

shortStrings:
	MATCH(drop)
	CMPB   (BASE)(START*1), $0x22
	JNE    drop
	SPECIAL32(1, START)
	TZCNTL AX, AX
	LEAL   2(START)(AX*1), CURSOR
	JCS    longer

shortStops:
	CMPB -1(BASE)(CURSOR*1), $0x22
	JNE  drop
	TAKE
	NEXT_LANE(shortStrings)

longer:
	CMPL   CURSOR, lane_end(LANE)
	JHI    drop
	SPECIAL32(-1, CURSOR)
	TZCNTL AX, AX
	LEAL   (CURSOR)(AX*1), CURSOR
	JCS    longer
	JMP    shortStops
	PCALIGN $64

longStrings:
	MATCH(drop)
	CMPB (BASE)(START*1), $0x22
	JNE  drop
	LEAL 2(START), CURSOR

	// One wide look spares a branch on the length of most strings.
blocks:
	CMPL    CURSOR, lane_end(LANE)
	JHI     drop
	SPECIAL64(-1, CX)
	SPECIAL32(63, CURSOR)
	TZCNTL  AX, AX
	ADDL    $64, AX
	TZCNTQ  CX, CX
	CMOVLCS AX, CX
	ADDL    CX, CURSOR
	CMPL    CX, $96
	JEQ     blocks
	CMPB    -1(BASE)(CURSOR*1), $0x22
	JNE     drop
	TAKE
	NEXT_LANE(longStrings)
	PCALIGN $64

numbers:
	MATCH(drop)
	MOVL START, CURSOR

digits:
	NOT_DIGITS
	TZCNTL DX, CX
	JLS    sign
	CMPB   (BASE)(CURSOR*1), $0x30
	JEQ    zero

whole:
	ADDL CX, CURSOR
	CMPB (BASE)(CURSOR*1), $0x2c
	JNE  fraction

numberEnds:
	TAKE
	NEXT_LANE(numbers)

sign:
	CMPL CURSOR, START
	JNE  drop
	CMPB (BASE)(START*1), $0x2d
	JNE  drop
	INCL CURSOR
	JMP  digits

zero:
	CMPL CX, $1
	JEQ  whole
	JMP  drop

fraction:
	CMPB   (BASE)(CURSOR*1), $0x2e
	JNE    exponent
	INCL   CURSOR
	NOT_DIGITS
	TZCNTL DX, CX
	JLS    drop
	ADDL   CX, CURSOR

exponent:
	MOVBLZX (BASE)(CURSOR*1), AX
	ORL     $0x20, AX
	CMPL    AX, $0x65
	JNE     numberEnds
	JMP     drop

booleans:
	MATCH(drop)
	TRUE_OR_FALSE
	JNE drop
	TAKE
	NEXT_LANE(booleans)

brackets:
	MATCH(drop)
	CMPL START, lane_end(LANE)
	JHI  drop
	MOVL START, lane_at(LANE)
	MOVQ lane_spans(LANE), AX
	CMPB edge_action(EDGE), $const_markStart
	JEQ  opening
	MOVL START, span_end(AX)(OFFSET*1)
	NEXT_LANE(brackets)

opening:
	DECL START
	MOVL START, span_start(AX)(OFFSET*1)
	NEXT_LANE(brackets)

accepting:
	MOVBLZX edge_marks(EDGE), CX
	ORL     MARKS, CX

ends:
	MATCH(unfinished)
	CMPL START, lane_end(LANE)
	JNE  unfinished
	MOVQ lane_spans(LANE), AX
	MOVL CX, span_start(AX)

ended:
	ADDQ $lane__size, LANE
	CMPQ LANE, STOP
	JNE  ends
	JMP  done

unfinished:
	DROP_OUT
	JMP ended

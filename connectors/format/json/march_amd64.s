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
#define RESUME  R15 // the group whose loop is running
#define LITERAL Y6

#define STATE 0(SP)
#define MARKS 8(SP) // of the edges so far

#define MATCH(mismatch) \
	MOVQ      lane_payload(LANE), BASE;     \
	MOVL      lane_at(LANE), START;         \
	VPCMPEQB  (BASE)(START*1), LITERAL, Y1; \
	VPMOVMSKB Y1, AX;                       \
	ANDNL     MASK, AX, AX;                 \
	JNE       mismatch;                     \
	ADDL      LENGTH, START

#define HASH_OF(offset, lane) \
	MOVQ    (offset+lane_payload)(lane), BASE; \
	MOVL    (offset+lane_at)(lane), START;     \
	HASH(START)

#define NEXT_LANE(loop) ADDQ $lane__size, LANE; CMPQ LANE, STOP; JNE loop; JMP crossed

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
	MOVL    $const_otherValues, RESUME
	CMPL    AX, $const_markStart
	JEQ     otherValues
	CMPL    AX, $const_markEnd
	JEQ     otherValues
	CMPL    AX, $const_takeName
	JEQ     names
	CMPL    AX, $const_takeScalar
	JNE     disband

choose:
	MOVBLZX (BASE)(START*1), AX
	CMPL    AX, $0x6e           // n
	JEQ     null
	CMPL    AX, $0x22
	JEQ     strings
	MOVL    $const_truthValues, RESUME
	CMPL    AX, $0x66                  // f
	JEQ     booleans
	CMPL    AX, $0x74                  // t
	JEQ     booleans
	MOVL    $const_integers, RESUME
	CMPL    AX, $0x39
	JLS     numbers
	CMPQ    LANE, FIRST
	JEQ     other
	JMP     drop

strings:
	MOVL $const_longStrings, RESUME
	CMPB edge_group(EDGE), $const_longStrings
	JEQ  longStrings
	MOVL $const_shortStrings, RESUME
	JMP  shortStrings

	// Every loop takes a null, so the choice is left to the next lane.
null:
	MOVL $const_shortStrings, RESUME
	LEAL 4(START), CURSOR
	CMPL (BASE)(START*1), $NULL_WORD
	JNE  drop
	TAKE
	NEXT_LANE(afterNull)

afterNull:
	MATCH(drop)
	JMP choose

	// A name is a string whose opening quote ends the literal.
names:
	DECL LENGTH
	MOVL $const_shortStrings, RESUME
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

#include "values_amd64.h"

	// These are the brackets around a wanted object or array.
otherValues:
	MATCH(drop)
	CMPL START, lane_end(LANE)
	JHI  drop
	MOVL START, lane_at(LANE)
	MOVQ lane_spans(LANE), AX
	CMPB edge_action(EDGE), $const_markStart
	JEQ  opening
	MOVL START, span_end(AX)(OFFSET*1)
	NEXT_LANE(otherValues)

opening:
	DECL START
	MOVL START, span_start(AX)(OFFSET*1)
	NEXT_LANE(otherValues)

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

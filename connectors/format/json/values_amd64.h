// A loop for each group of values, as part of march and of follow. RESUME holds the group, and the function defines:
//
//	MATCH(mismatch)   compares LANE with its edge's literal, and puts START after it
//	TAKE              stores the span from START up to CURSOR, or goes to drop if that is past the end
//	NEXT_LANE(loop)   goes round the loop, or leaves it
//	drop              the label for a lane that has neither a usual value of the group nor null
//	otherValues       the label of that group's loop

// SPECIAL32 gives AX a bit for each special byte among the 32 at from+offset.
#define SPECIAL32(offset, from) VMOVDQU offset(BASE)(from*1), Y1; SPECIAL(Y1, Y1); VPMOVMSKB Y1, AX

#define NULL_OR_DROP(ends) LEAL 4(START), CURSOR; CMPL (BASE)(START*1), $NULL_WORD; JEQ ends; JMP drop

resume:
	CMPL RESUME, $const_shortStrings
	JEQ  shortStrings
	JHI  longStrings
	CMPL RESUME, $const_truthValues
	JHI  numbers
	JEQ  booleans
	JMP  otherValues
	PCALIGN $64

shortStrings:
	MATCH(drop)
	CMPB   (BASE)(START*1), $0x22
	JNE    notShort
	SPECIAL32(1, START)
	TZCNTL AX, AX
	LEAL   2(START)(AX*1), CURSOR
	JCS    longer

shortStops:
	CMPB -1(BASE)(CURSOR*1), $0x22
	JNE  drop

shortEnds:
	TAKE
	NEXT_LANE(shortStrings)

notShort:
	NULL_OR_DROP(shortEnds)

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
	JNE  notLong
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

longEnds:
	TAKE
	NEXT_LANE(longStrings)

notLong:
	NULL_OR_DROP(longEnds)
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
	JNE  notNumber
	INCL CURSOR
	JMP  digits

notNumber:
	NULL_OR_DROP(numberEnds)

zero:
	CMPL CX, $1
	JEQ  whole
	JMP  drop

fraction:
	CMPB   (BASE)(CURSOR*1), $0x2e
	JNE    noExponent
	INCL   CURSOR
	NOT_DIGITS
	TZCNTL DX, CX
	JLS    drop
	ADDL   CX, CURSOR

noExponent:
	MOVBLZX (BASE)(CURSOR*1), AX
	ORL     $0x20, AX
	CMPL    AX, $0x65
	JNE     numberEnds
	JMP     drop

booleans:
	MATCH(drop)
	TRUE_OR_FALSE
	JNE notBoolean

booleanEnds:
	TAKE
	NEXT_LANE(booleans)

notBoolean:
	NULL_OR_DROP(booleanEnds)

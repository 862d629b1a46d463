// What the assembly files share.

#define TWOS        Y8
#define BOUNDS      Y9
#define BACKSLASHES Y10

#define SPLAT(value, x, y) MOVL $value, AX; VMOVD AX, x; VPBROADCASTB x, y

// Flipping one bit makes the quote the next byte after the control characters.
#define PREPARE_SPECIAL SPLAT(0x02, X8, TWOS); SPLAT(0x21, X9, BOUNDS); SPLAT(0x5c, X10, BACKSLASHES)

// SPECIAL sets the bytes of out where in has a quote, a backslash, a control character or a byte outside ASCII.
// It overwrites Y7.
#define SPECIAL(in, out) \
	VPCMPEQB in, BACKSLASHES, Y7; \
	VPXOR    in, TWOS, out;       \
	VPCMPGTB out, BOUNDS, out;    \
	VPOR     Y7, out, out

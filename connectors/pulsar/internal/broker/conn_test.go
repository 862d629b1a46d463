package broker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"testing"
	"time"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// deaf is a socket that takes whatever is written to it.
type deaf struct{ net.Conn }

func (deaf) Write(p []byte) (int, error) { return len(p), nil }

func (deaf) SetWriteDeadline(time.Time) error { return nil }

func framed(kind int, body wire.Message, payload string) []byte {
	command := wire.Message{}.WithInt(1, int64(kind)).WithField(kind, body)
	out := binary.BigEndian.AppendUint32(nil, uint32(4+len(command)+len(payload)))
	return append(append(binary.BigEndian.AppendUint32(out, uint32(len(command))), command...), payload...)
}

// FuzzFrames checks that any bytes from a broker end in an error, and that no entry is larger than the broker allows.
func FuzzFrames(f *testing.F) {
	id := wire.Message{}.WithInt(1, 7).WithInt(2, 3)
	f.Add(bytes.Join([][]byte{
		framed(cmdPing, nil, ""), framed(cmdMessage, wire.Message{}.WithField(2, id), "entry"),
		framed(cmdLastIDResponse, wire.Message{}.WithField(1, id).WithField(3, id), ""), framed(cmdError, wire.Message{}.WithText(3, "no"), ""),
	}, nil))
	f.Add([]byte(wire.Message{}.WithField(4, wire.Message{}.WithText(3, "{}").WithField(5, id)).WithText(5, "12345678")))
	f.Fuzz(func(t *testing.T, data []byte) {
		const largest = 1 << 10
		parseSchema(data)
		c := &Consumer{link: &conn{socket: deaf{}, in: bufio.NewReader(bytes.NewReader(data)), maxMessageSize: largest}}
		for err := error(nil); err == nil; {
			_, err = c.Receive(time.Second, func(size int) []byte {
				if size > largest+framePadding {
					t.Fatalf("an entry of %d bytes", size)
				}
				return make([]byte, size)
			})
		}
	})
}

package broker

import (
	"bufio"
	"context"
	"errors"
	"net"
	"testing"

	"github.com/pulsq/pulsq/connectors/pulsar/internal/wire"
)

// closeWhenAskedForLastID acts as a broker does whose transaction buffer fails to recover, which a real one cannot be made to do at will.
func closeWhenAskedForLastID(socket net.Conn) {
	defer socket.Close()
	n := &conn{socket: socket, in: bufio.NewReader(socket)}
	for f, err := n.read(); err == nil; f, err = n.read() {
		request, isRequest := requests[f.kind]
		reply := wire.Message{}
		if request.idField != 0 {
			reply = reply.WithInt(replyIDFields[request.reply], f.body.Int(request.idField))
		}
		switch {
		case f.kind == cmdLastID:
			_ = n.send(cmdCloseConsumer, wire.Message{}.WithInt(1, f.body.Int(1)))
		case f.kind == cmdLookup:
			_ = n.send(request.reply, reply.WithText(1, "pulsar://"+socket.LocalAddr().String()).WithInt(3, 1))
		case isRequest:
			_ = n.send(request.reply, reply)
		}
	}
}

func TestRequestEndsWithItsConsumer(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go closeWhenAskedForLastID(socket)
		}
	}()
	client := &Client{Hosts: func(context.Context, string) ([]string, error) { return []string{listener.Addr().String()}, nil }}
	defer client.Close()
	for _, sharedRoom := range []int{0, 1} {
		consumer, err := client.Subscribe(t.Context(), Subscription{Topic: "persistent://a/b/c", SharedRoom: sharedRoom})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = consumer.LastID(t.Context()); !errors.Is(err, errEnded) || !Broken(err) {
			t.Errorf("with shared room %d: %v", sharedRoom, err)
		}
		consumer.Close()
	}
}

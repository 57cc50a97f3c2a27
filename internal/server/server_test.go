package server

import (
	"net"
	"strings"
	"testing"
)

// standIn claims an address without binding it.
type standIn struct {
	net.Listener
	address net.Addr
	closed  bool
}

func (l *standIn) Addr() net.Addr { return l.address }

func (l *standIn) Close() error {
	l.closed = true
	return nil
}

func TestWithoutATokenOnlyLoopbackIsServed(t *testing.T) {
	for _, address := range []net.Addr{
		&net.TCPAddr{}, &net.TCPAddr{IP: net.IPv4zero}, &net.TCPAddr{IP: net.IPv6unspecified}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}, &net.UnixAddr{},
	} {
		listener := &standIn{address: address}
		if err := Serve(t.Context(), listener, Config{}); err == nil || !strings.Contains(err.Error(), "only on loopback") || !listener.closed {
			t.Errorf("%s: got %v", address, err)
		}
		if err := (Config{Token: "t"}).checkExposure(address); err != nil {
			t.Errorf("%s, with a token: got %v", address, err)
		}
	}
}

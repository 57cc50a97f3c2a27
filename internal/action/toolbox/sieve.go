package toolbox

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// A sieve reads a server's messages, and turns its other lines aside. Many a server
// prints a banner, or has a tool that prints.
type sieve struct {
	from  *bufio.Reader
	aside io.Writer
	// rest is what is left of a piece of a message.
	rest []byte
	// inLine is set between the pieces of a long line, and isMessage says what that is.
	inLine, isMessage bool
}

func (s *sieve) Read(p []byte) (int, error) {
	for len(s.rest) == 0 {
		piece, err := s.from.ReadSlice('\n')
		if !s.inLine {
			members, isObject := bytes.CutPrefix(bytes.TrimSpace(piece), []byte("{"))
			s.isMessage = isObject && bytes.HasPrefix(bytes.TrimSpace(members), []byte(`"`))
		}
		if s.inLine = errors.Is(err, bufio.ErrBufferFull); s.isMessage {
			s.rest = piece
		} else if len(piece) > 0 {
			_, _ = s.aside.Write(piece) // a log takes everything
		}
		if err != nil && !s.inLine && len(s.rest) == 0 {
			return 0, err
		}
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

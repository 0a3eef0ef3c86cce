//go:build linux && cgo

package control

import (
	"errors"
	"io"
	"os"

	"github.com/mpistalls/mpistalls/internal/mpi"
)

const fileChunk = 4 << 20

// SendFile gives a file to process 0's ReceiveFile.
func (n *Net) SendFile(path string) error {
	defer n.send(0, tagFile, nil)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	for chunk := make([]byte, fileChunk); err == nil; {
		var length int
		if length, err = file.Read(chunk); length > 0 {
			n.send(0, tagFile, chunk[:length])
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

// ReceiveFile stores the file of whichever process sends one next. It appears
// under its name only once it is whole. If the name exists, the folder is shared
// after all, and that is the sender's own file.
func (n *Net) ReceiveFile(name func(process int) string) error {
	source, chunk := n.recv(mpi.AnySource, tagFile)
	part := name(source) + ".part"
	file, err := os.Create(part)
	for ; len(chunk) > 0; _, chunk = n.recv(source, tagFile) {
		if err == nil { // After an error the rest is still taken, so that the sender does not hang.
			_, err = file.Write(chunk)
		}
	}
	_, unseen := os.Stat(name(source))
	if err = errors.Join(err, file.Close()); err != nil || unseen == nil {
		return errors.Join(err, os.Remove(part))
	}
	return os.Rename(part, name(source))
}

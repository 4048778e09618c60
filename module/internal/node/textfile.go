package node

import (
	"os"
	"path"

	"github.com/google/renameio/v2"
)

// textfileLink leads kubevip-metrics.service to its folder, so that the unit holds no text of the user's.
const textfileLink = StateDirectory + "/textfile"

// TextfileDirectory is where the metrics go, or "".
func (n Node) TextfileDirectory() string {
	target, _ := os.Readlink(n.Path(textfileLink))
	return target
}

// SetTextfileDirectory makes the folder, and leaves no metrics in an earlier one. With "" there is none.
func (n Node) SetTextfileDirectory(directory string) error {
	old := n.TextfileDirectory()
	var err error
	if directory == "" {
		err = n.Remove(textfileLink)
	} else {
		err = n.linkTextfileDirectory(directory)
	}
	if err != nil || old == "" || old == directory {
		return err
	}
	return n.Remove(path.Join(old, "kubevip.prom"))
}

func (n Node) linkTextfileDirectory(directory string) error {
	if err := n.MakeDirectory(directory, 0o755); err != nil {
		return err
	}
	if err := renameio.Symlink(directory, n.Path(textfileLink)); err != nil {
		return failure("link", textfileLink, err)
	}
	return nil
}

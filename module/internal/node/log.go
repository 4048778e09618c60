package node

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// logLines gives the end of the newest log of a static pod's container.
func (n Node) logLines(uid, container string) (lines []string) {
	const mostBytes = 64 << 10
	logs, _ := filepath.Glob(n.Path(fmt.Sprintf("/var/log/pods/*_%s/%s/*.log", uid, container)))
	var newest string
	var newestInfo fs.FileInfo
	for _, log := range logs {
		info, err := os.Stat(log)
		if err == nil && info.Size() > 0 && (newestInfo == nil || info.ModTime().After(newestInfo.ModTime())) {
			newest, newestInfo = log, info
		}
	}
	file, err := os.Open(newest)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start := max(0, newestInfo.Size()-mostBytes)
	tail, _ := io.ReadAll(io.NewSectionReader(file, start, mostBytes))
	for index, line := range strings.Split(string(tail), "\n") {
		// The runtime puts the time, the stream and a flag before each line. A cut line may start inside a password.
		if fields := strings.SplitN(line, " ", 4); len(fields) == 4 && (index > 0 || start == 0) {
			lines = append(lines, fields[3])
		}
	}
	return lines
}

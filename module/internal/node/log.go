package node

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"vipboot.kubevip/module/internal/fact"
	"vipboot.kubevip/module/internal/history"
	"vipboot.kubevip/module/internal/kubevip"
)

// Logs gives the ends of a container's logs in their order. pod is a pattern for the name of its directory.
func (n Node) Logs(pod, container string) (logs []history.Log) {
	for _, name := range n.Glob(path.Join("/var/log/pods", pod, container, "*.log")) {
		directory := path.Dir(path.Dir(name))
		log := history.Log{PodUID: directory[strings.LastIndex(directory, "_")+1:], Lines: n.logLines(name)}
		if _, err := fmt.Sscanf(path.Base(name), "%d.log", &log.Number); err == nil && log.Lines != nil {
			logs = append(logs, log)
		}
	}
	slices.SortFunc(logs, func(a, b history.Log) int { return a.Lines[0].Time.Compare(b.Lines[0].Time) })
	return logs
}

func (n Node) newestLog(pod fact.Pod) []kubevip.LogLine {
	logs := n.Logs("*_"+pod.UID, pod.Container)
	if logs == nil {
		return nil
	}
	return logs[len(logs)-1].Lines
}

func (n Node) logLines(name string) (lines []kubevip.LogLine) {
	const mostBytes = 256 << 10
	file, err := os.Open(n.Path(name))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	size, _ := file.Seek(0, io.SeekEnd)
	start := max(0, size-mostBytes)
	tail, _ := io.ReadAll(io.NewSectionReader(file, start, mostBytes))
	for index, line := range strings.Split(string(tail), "\n") {
		// The runtime puts the time, the stream and a flag before each line. A cut line may start inside a password.
		if fields := strings.SplitN(line, " ", 4); len(fields) == 4 && (index > 0 || start == 0) {
			stamp, _ := time.Parse(time.RFC3339Nano, fields[0])
			lines = append(lines, kubevip.LogLine{Time: stamp, Text: fields[3]})
		}
	}
	return lines
}

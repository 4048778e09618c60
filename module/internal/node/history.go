package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"vipboot.kubevip/module/internal/history"
)

const (
	// historyFile has one entry on each line, so that a run and the timer for metrics can add to it without a lock.
	historyFile = StateDirectory + "/history.jsonl"
	keptEntries = 200
)

// History skips what it cannot read, such as a line that a loss of power has cut.
func (n Node) History() (entries []history.Entry) {
	text, _ := n.Read(historyFile, maxStateBytes)
	for line := range bytes.Lines(text) {
		var entry history.Entry
		if json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// AddHistory does not wait for the disk, since a handover may be under way.
func (n Node) AddHistory(stored, news []history.Entry) error {
	if len(stored)+len(news) > 2*keptEntries {
		all := history.Merge(stored, news)
		return n.Write(historyFile, encodeLines(all[max(0, len(all)-keptEntries):]), 0o600)
	} else if len(news) == 0 {
		return nil
	}
	file, err := os.OpenFile(n.Path(historyFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(encodeLines(news))
	return errors.Join(err, file.Close())
}

// encodeLines begins a new line first, in case the last one was cut.
func encodeLines(entries []history.Entry) (text []byte) {
	for _, entry := range entries {
		line, _ := json.Marshal(entry)
		text = append(append(text, '\n'), line...)
	}
	return text
}

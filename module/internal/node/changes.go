package node

import "slices"

// Changes makes a call's writes, or in check mode only reports them.
type Changes struct {
	Check bool
	// Notes has one sentence for each kind of write.
	Notes []string
}

// Do notes the write if it works.
func (c *Changes) Do(note string, write func() error) error {
	if !c.Check {
		if err := write(); err != nil {
			return err
		}
	}
	if !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
	return nil
}

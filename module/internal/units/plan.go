package units

import (
	"bytes"
	"path"
	"slices"
	"time"
)

// Found is what a node has.
type Found struct {
	// Files has, by path, those that exist.
	Files map[string][]byte
	// Masks has the paths that systemctl mask has linked to /dev/null.
	Masks []string
	// States has, by name, what systemd says of each unit.
	States map[string]State
}

// State is that of one unit.
type State struct {
	Enabled, Active, Failed bool
	// Stale means that its files have changed since systemd read them.
	Stale bool
	// Next is when a timer fires. It is zero if it never does.
	Next time.Time
}

// Steps bring a node in line with one feature. They are done in the order of the fields.
type Steps struct {
	// StopFirst has the timers and sockets, which fail if the unit that they start goes before them.
	Disable, StopFirst []string
	// BackUp has the files that someone else has written, and that are about to be replaced or removed.
	BackUp []File
	Remove []string
	Write  []File
	Reload bool
	// Stop comes after the reload, so that a unit of release 1.1.0 no longer hands over as it stops.
	Stop, Start []string
}

// Any reports whether there is something to do.
func (s Steps) Any() bool {
	return s.Reload || slices.Concat(s.Disable, s.StopFirst, s.Stop, s.Start) != nil
}

// RespectMasks turns off each feature of which the operator has masked a unit.
func (found Found) RespectMasks(features []Feature) {
	isMasked := func(file File) bool { return slices.Contains(found.Masks, file.Path) }
	for index, feature := range features {
		features[index].Wanted = feature.Wanted && !slices.ContainsFunc(feature.Files, isMasked)
	}
}

func isOurs(text []byte) bool { return bytes.HasPrefix(text, []byte("# Written by vipboot.kubevip.")) }

// IsInstalled reports whether a run has written any of the feature's files.
func (f Feature) IsInstalled(found Found) bool {
	return slices.ContainsFunc(f.Files, func(file File) bool { return isOurs(found.Files[file.Path]) })
}

// Plan leaves a copy that was made by hand at work, unless the feature replaces it or was turned off.
func (f Feature) Plan(found Found) (steps Steps) {
	if !f.Wanted && !f.Chosen && !f.IsInstalled(found) {
		return steps
	}
	for _, file := range f.Files {
		text, exists := found.Files[file.Path]
		wanted := f.Wanted && file.Text != nil
		switch {
		case wanted && !bytes.Equal(text, file.Text):
			steps.Write = append(steps.Write, file)
		case !wanted && exists:
			steps.Remove = append(steps.Remove, file.Path)
		default:
			continue
		}
		steps.Reload = true
		if exists && !isOurs(text) {
			steps.BackUp = append(steps.BackUp, File{file.Path, text})
		}
	}
	for _, name := range slices.Concat(f.Enabled, f.Others) {
		steps.Reload = steps.Reload || (f.Wanted && found.States[name].Stale)
	}
	for _, name := range f.Enabled {
		steps.planUnit(name, found.States[name], f.Wanted)
	}
	return steps
}

func (s *Steps) planUnit(name string, state State, wanted bool) {
	if wanted && (!state.Enabled || !state.Active) {
		s.Start = append(s.Start, name)
	}
	if !wanted && state.Enabled {
		s.Disable = append(s.Disable, name)
	}
	if !wanted && state.Active && path.Ext(name) == ".service" {
		s.Stop = append(s.Stop, name)
	} else if !wanted && state.Active {
		s.StopFirst = append(s.StopFirst, name)
	}
}

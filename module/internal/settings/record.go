package settings

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// RecordFormat numbers the layout of Record. Every later release must read every earlier one.
const RecordFormat = 1

// Record is the settings last applied on a node. It lets a playbook that runs outside
// kubespray keep kubespray's defaults.
type Record struct {
	Format  int            `json:"format"`
	Options map[string]any `json:"options"`
	// Inventory lists the options that came from the inventory rather than from a role's defaults,
	// and Extra those from -e.
	Inventory []string `json:"inventory,omitempty"`
	Extra     []string `json:"extra,omitempty"`
	// Manifest is the file that was taken over, where that is not the one that the options name.
	Manifest string `json:"manifest,omitempty"`
	// CertificateEnd is that of the certificate which kube-vip has loaded. A renewal overwrites it in the kubeconfig.
	CertificateEnd time.Time `json:"certificate_end,omitzero"`
}

// Record leaves out what merely follows from another option, so that it keeps following it.
func (p Parsed) Record() Record {
	derived := map[string]bool{
		"image_tag": p.ImageTag == p.defaultTag(), "image_repo": p.ImageRepo == p.defaultRepo(),
		"leader_election_enabled": p.LeaderElectionEnabled == p.ARPEnabled,
	}
	record := Record{Format: RecordFormat, Options: map[string]any{}, Inventory: p.input.Inventory}
	for _, field := range Fields() {
		if p.Given(field.Option) && !field.once && !derived[field.Option] && p.faults[field.Option] == "" {
			record.Options[field.Option] = p.input.Values[field.Option]
		}
		if !field.once && slices.Contains(p.input.Extra, field.Option) {
			record.Extra = append(record.Extra, field.Option)
		}
	}
	return record
}

// ManifestPath is the file that the settings were written to.
func (r Record) ManifestPath() string {
	return cmp.Or(r.Manifest, Parse(Input{Values: r.Options}).ManifestPath())
}

// States reports whether the user gave an option its stored value.
// Without the role there are no defaults to tell it from.
func (r Record) States(option string) bool {
	return r.Options[option] != nil &&
		(r.Inventory == nil || slices.Contains(r.Inventory, option) || slices.Contains(r.Extra, option))
}

// Defaults leaves out what the inventory and -e supplied, so that a variable can be unset.
func (r Record) Defaults() Record {
	kept := Record{Format: r.Format, Options: maps.Clone(r.Options)}
	for _, option := range slices.Concat(r.Inventory, r.Extra) {
		delete(kept.Options, option)
		if option == "template" {
			delete(kept.Options, "template_text")
		}
	}
	return kept
}

// Frozen gives input that parses to the same settings with no record and no variables at hand.
func (p Parsed) Frozen() Input {
	frozen := p.input.clone()
	for _, option := range []string{"reuse_settings", "step"} {
		delete(frozen.Values, option)
	}
	return frozen
}

// Recall fills what the input lacks from the record. With strict, a variable that has left
// the inventory is not filled, so that its removal shows as drift. What holds for one run
// only is never filled, although records of release 1.0.0 have the rollout's times.
func (in Input) Recall(record Record, strict bool) Input {
	in = in.outrankedBy(record.Extra)
	recalled := in.clone()
	for _, field := range Fields() {
		option := field.Option
		value, stored := record.Options[option]
		_, given := in.Values[option]
		_, unresolved := in.Unresolved[option]
		fromInventory := slices.Contains(record.Inventory, option)
		// The stored text belongs to the stored path.
		if _, pathGiven := in.Values["template"]; option == "template_text" {
			_, pathUnresolved := in.Unresolved["template"]
			given = given || pathGiven
			unresolved = pathUnresolved
			fromInventory = slices.Contains(record.Inventory, "template")
		}
		if !stored || field.once || given || (strict && fromInventory && !unresolved) {
			continue
		}
		recalled.Values[option] = value
		delete(recalled.Unresolved, option)
		if fromInventory && !slices.Contains(recalled.Inventory, option) {
			recalled.Inventory = append(recalled.Inventory, option)
		}
	}
	return recalled
}

// outrankedBy drops the inventory's values for the options that -e set when they were applied.
func (in Input) outrankedBy(extra []string) Input {
	in = in.clone()
	for _, option := range extra {
		if index := slices.Index(in.Inventory, option); index >= 0 && !fieldOf(option).once {
			in.Inventory = slices.Delete(in.Inventory, index, index+1)
			delete(in.Values, option)
			delete(in.Unresolved, option)
			if option == "template" {
				delete(in.Values, "template_text")
			}
		}
		if !slices.Contains(in.Extra, option) {
			in.Extra = append(in.Extra, option)
		}
	}
	return in
}

func (in Input) clone() Input {
	copied := Input{Values: map[string]any{}, Origin: in.Origin}
	maps.Copy(copied.Values, in.Values)
	copied.Unresolved = maps.Clone(in.Unresolved)
	copied.Inventory = slices.Clone(in.Inventory)
	copied.Extra = slices.Clone(in.Extra)
	return copied
}

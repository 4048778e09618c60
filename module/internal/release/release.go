// Package release compares the versions of kube-vip and of Kubernetes.
package release

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Version is major, minor and patch. A pre-release counts as the release that it leads to.
type Version [3]uint64

// A larger major number is a date or a build number.
const maxMajor = 99

var errNotAVersion = errors.New("is not a version such as 1.2.3")

// Parse reads 1.2, v1.2.3, 1.2.3-rc.0 and the like.
func Parse(text string) (Version, error) {
	numbers := strings.TrimLeft(strings.TrimSpace(text), "vV")
	if end := strings.IndexAny(numbers, "-+_"); end >= 0 {
		numbers = numbers[:end]
	}
	parsed, err := semver.NewVersion(numbers)
	if err != nil || !strings.Contains(numbers, ".") || parsed.Major() > maxMajor {
		return Version{}, errNotAVersion
	}
	return Version{parsed.Major(), parsed.Minor(), parsed.Patch()}, nil
}

// AtLeast reports whether v is other or later.
func (v Version) AtLeast(other Version) bool { return slices.Compare(v[:], other[:]) >= 0 }

// IsZero reports whether no version is known.
func (v Version) IsZero() bool { return v == Version{} }

func (v Version) String() string { return fmt.Sprintf("v%d.%d.%d", v[0], v[1], v[2]) }

// Span is the versions from From up to, but without, Until. A zero Until means no end.
type Span struct{ From, Until Version }

// Has reports whether v lies in the span.
func (s Span) Has(v Version) bool {
	return v.AtLeast(s.From) && (s.Until.IsZero() || !v.AtLeast(s.Until))
}

package binary

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

// Limits are held in CPU time, which a busy machine stretches least.

// wantCheap takes the best of some unchanged runs.
func wantCheap(h host, cpu time.Duration) {
	h.Helper()
	h.run(nil)
	// A child's peak of memory starts at this process's, so that is reset.
	debug.FreeOSMemory()
	h.check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	best := h.run(nil)
	for range 9 {
		if r := h.run(nil); r.cpu < best.cpu {
			best = r
		}
	}
	h.Logf("an unchanged run: %s, %s of CPU, %d MB", best.took, best.cpu, best.megabytes)
	if best.Changed || best.cpu > cpu || best.megabytes > 30 {
		h.Errorf("want no change, in under %s and 30 MB", cpu)
	}
}

func TestAnOrdinaryRunIsCheap(t *testing.T) { wantCheap(newHost(t), 30*time.Millisecond) }

func wantQuickRefusal(h host, r result, word string) {
	h.Helper()
	h.refuses(r, word)
	if r.cpu > time.Second || r.megabytes > 256 {
		h.Errorf("the refusal took %s of CPU and %d MB", r.cpu, r.megabytes)
	}
}

func TestFaultArgumentsPastTheLimits(t *testing.T) {
	h := newHost(t)
	nested := func(levels int) []byte {
		return []byte(`{"resources": ` + strings.Repeat("[", levels) + strings.Repeat("]", levels) + "}")
	}
	wantQuickRefusal(h, h.run(options{"_ansible_padding": strings.Repeat("a", 2<<20)}), "limit of 1024 KiB")
	wantQuickRefusal(h, h.execute(h.command(nested(40))), "resources is nested deeper")
	wantQuickRefusal(h, h.execute(h.command(nested(400_000))), "32 levels")
	wantQuickRefusal(h, h.run(options{strings.Repeat("x", 900_000): 1}), "is not an option")
	wantQuickRefusal(h, h.run(options{"resources": options{"limits": options{"cpu": "1e999999999"}}}), "resources")
}

func TestFaultTemplatesPastTheLimits(t *testing.T) {
	h := newHost(t)
	h.mounts(nil, superAdmin, true)
	before := h.read(manifestPath)
	for text, word := range map[string]string{
		"{{ range 9999999999999 }}{{ end }}":                            "endless loop",
		"{{ range 9999999999999 }}again and again{{ end }}":             "prints more than",
		`{{ $text := repeat 900000000 "x" }}`:                           "200 MB",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`: "template",
		strings.Repeat("{{ if 1 }}", 10_000):                            "template",
	} {
		wantQuickRefusal(h, h.run(options{"template_text": text}), word)
	}
	h.write("huge.tmpl", strings.Repeat("#", 1<<20))
	wantQuickRefusal(h, h.run(options{"template": h.path("huge.tmpl")}), "limit of 128 KiB")
	if h.read(manifestPath) != before {
		t.Error("the manifest has changed")
	}
}

// A limit that acts only after the allocation still wins most races, so one try proves little.
func TestFaultOneHugeAllocation(t *testing.T) {
	h := newHost(t)
	for range 40 {
		wantQuickRefusal(h, h.run(options{"template_text": `{{ $text := repeat 300000000 "x" }}`}), "200 MB")
	}
}

func TestFaultVariableFilesPastTheLimits(t *testing.T) {
	for text, word := range map[string]string{
		strings.Repeat("# padding\n", 100_000):                        "limit of 512 KiB",
		"kube_vip_address: " + strings.Repeat("[", 100_000):           "depth",
		"kube_vip_resources: [" + strings.Repeat("a,", 250_000) + "]": "limits of 32 levels",
	} {
		command := exec.Command(program, "render", "--vars", "-")
		command.Stdin = strings.NewReader(text)
		out, err := command.CombinedOutput()
		wantQuickRefusal(host{T: t},
			measured(result{Failed: err != nil, Msg: string(out), text: string(out)}, command), word)
	}
}

package binary

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

var aChange = options{"leaseduration": 9}

func TestFaultKilledWrites(t *testing.T) {
	h := newHost(t)
	variants := []options{aChange, nil}
	var whole []string
	var took time.Duration
	for _, variant := range variants {
		took = h.mounts(variant, superAdmin, true).took
		whole = append(whole, h.read(manifestPath))
	}
	random := rand.New(rand.NewPCG(1, 2))
	current, killed, written := 1, 0, 0
	for round := range 500 {
		// A reader that opened the manifest before the write, as the kubelet may have, must see it whole too.
		reader, err := os.Open(h.path(manifestPath))
		h.check(err)
		command := h.command(h.arguments(variants[1-current]))
		h.check(command.Start())
		time.Sleep(time.Duration(random.Int64N(int64(2 * took))))
		_ = command.Process.Kill()
		if command.Wait() != nil {
			killed++
		}
		if seen, _ := io.ReadAll(reader); string(seen) != whole[current] || reader.Close() != nil {
			t.Fatalf("an open reader saw:\n%s", seen)
		}
		if text := h.read(manifestPath); text == whole[1-current] {
			current, written = 1-current, written+1
		} else if text != whole[current] {
			t.Fatalf("the manifest is torn:\n%s", text)
		}
		// Whichever write the kill fell between, the stored settings are those of the manifest.
		if round%5 == 0 {
			h.wantSettleToKeep("after a kill")
		}
		if visible, _ := filepath.Glob(h.path("etc/kubernetes/manifests/[^.]*")); len(visible) != 1 {
			t.Fatalf("the kubelet would run %v", visible)
		}
	}
	t.Logf("%d runs were killed, and %d had written", killed, written)
	h.write("etc/kubernetes/manifests/.kube-vip.yml123", "left by a killed run")
	h.run(nil)
	if left, _ := os.ReadDir(h.path("etc/kubernetes/manifests")); len(left) != 1 || killed == 0 || written == 0 {
		t.Errorf("the directory holds %v", left)
	}
}

func requireNamespaces(t *testing.T) {
	t.Helper()
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("this machine allows no user namespaces")
	}
}

func TestFaultUnwritableDirectory(t *testing.T) {
	requireNamespaces(t)
	for fault, cause := range map[string]string{
		"cat /dev/zero >.filler 2>&- || true": "no space left on device; free some space",
		`mount -o remount,ro "$PWD"`:          "read-only file system; make it writable",
	} {
		h := newHost(t)
		h.mounts(nil, superAdmin, true)
		h.write("before", h.read(manifestPath))
		script := `cd "$0"; mount -t tmpfs -o size=64k tmpfs etc/kubernetes/manifests; cd etc/kubernetes/manifests
			cp "$0/before" kube-vip.yml; ` + fault + `
			"$@" || failed=1; cp kube-vip.yml "$0/after"; ls -AI .filler >"$0/listing"; exit ${failed:-0}`
		h.refuses(h.execute(h.command(h.arguments(aChange), "unshare", "--map-root-user", "--mount", "sh", "-ec",
			script, h.root)), cause)
		if h.read("after") != h.read("before") || h.read("listing") != "kube-vip.yml\n" {
			t.Errorf("the directory holds %s, and the manifest:\n%s", h.read("listing"), h.read("after"))
		}
	}
}

func TestFaultTwoRunsAtOnce(t *testing.T) {
	h := newHost(t)
	h.mounts(nil, superAdmin, true)
	before := h.read(manifestPath)
	other, err := os.Open(h.path("etc/kubernetes/manifests"))
	h.check(err)
	h.check(syscall.Flock(int(other.Fd()), syscall.LOCK_EX))
	outputs := make(chan string)
	for range 4 {
		command := h.command(h.arguments(aChange))
		go func() {
			out, _ := command.Output()
			outputs <- string(out)
		}()
	}
	time.Sleep(time.Second)
	if h.read(manifestPath) != before {
		t.Error("a run wrote while another held the lock")
	}
	h.check(other.Close())
	all := <-outputs + <-outputs + <-outputs + <-outputs
	if strings.Count(all, `"changed":true`) != 1 || strings.Count(all, `"verified":true`) != 4 {
		t.Errorf("want four successes and one change:\n%s", all)
	}
}

func TestFaultCorruptManifest(t *testing.T) {
	h := newHost(t)
	const corrupt = "bgp_peerpass: s3cret\x00\n\t[{"
	h.write(manifestPath, corrupt)
	r := h.mounts(options{"_ansible_diff": true}, superAdmin, true)
	backups, _ := filepath.Glob(h.path(stateDir + "/backups/*"))
	if strings.Contains(r.text, "s3cret") || len(backups) != 1 ||
		h.read(strings.TrimPrefix(backups[0], h.root)) != corrupt {
		t.Errorf("the backups are %v after %s", backups, r.text)
	}
}

func TestFaultHugeManifest(t *testing.T) {
	h := newHost(t, manifestPath)
	h.check(os.Truncate(h.path(manifestPath), 1<<29))
	wantQuickRefusal(h, h.run(nil), "move it out")
}

func TestFaultDestIsNoFile(t *testing.T) {
	h := newHost(t, "folder/data", "target")
	h.check(os.Symlink("target", h.path("link")))
	h.refuses(h.run(options{"dest": "/folder"}), "is a directory")
	h.refuses(h.run(options{"dest": "/link"}), "symbolic link")
	if h.read("link") != "" {
		t.Error("the link was written")
	}
}

func TestFaultKubeconfigIsNoFile(t *testing.T) {
	for word, spoil := range map[string]func(string) error{
		"pipe":            func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"link to nothing": func(path string) error { return os.Symlink("absent", path) },
	} {
		h := newHost(t, kubeadmRan, adminConf)
		h.mounts(nil, adminConf, true)
		before := h.read(manifestPath)
		h.check(os.Remove(h.path(adminConf)))
		h.check(spoil(h.path(adminConf)))
		h.refuses(h.run(aChange), "admin.conf", word)
		if h.read(manifestPath) != before {
			t.Error("the manifest has changed")
		}
		// Where it is only a candidate, it is no proof and no failure.
		h.write(superAdmin, "")
		h.mounts(nil, superAdmin, true)
		h.mounts(nil, superAdmin, false)
	}
}

func TestFaultAPIServer(t *testing.T) {
	answer := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(code)
			_, _ = io.WriteString(w, `{"status": {"allowed": true}}`)
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"hangs": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"429":   answer(http.StatusTooManyRequests),
		"500":   answer(http.StatusInternalServerError),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, kubeadmRan, superAdmin)
			calls := serve(h, handler)
			h.mounts(nil, superAdmin, true)
			if r := h.mounts(nil, superAdmin, false); r.took > 5*time.Second || calls.Load() == 0 {
				t.Errorf("%d calls took %s", calls.Load(), r.took)
			}
			// With the API down, a change is a repair.
			h.mounts(aChange, superAdmin, true)
		})
	}
}

func TestFaultAPIServerThatIsStarting(t *testing.T) {
	h := newHost(t, kubeadmRan, superAdmin)
	serve(h, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, `{"status": {"allowed": false}}`)
	})
	h.mounts(options{"admin_conf": "admin.conf"}, adminConf, true)
	h.mounts(nil, adminConf, false)
}

// serve stands in for the host's API server, and gives it an admin.conf for that.
func serve(h host, handler http.HandlerFunc) *atomic.Int32 {
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		// The server notices a closed connection only once the body is read.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler(w, r)
	}))
	chain, key, err := cert.GenerateSelfSignedCertKey("kubernetes", h.certified, nil)
	h.check(err)
	pair, err := tls.X509KeyPair(chain, key)
	h.check(err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	h.options["rollout_stable_seconds"] = 1
	h.Cleanup(server.Close)
	h.options["apiserver_port"] = server.Listener.Addr().(*net.TCPAddr).Port
	h.write(adminConf,
		fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
		"clusters": [{"name": "c", "cluster": {"certificate-authority-data": %q}}],
		"users": [{"name": "u", "user": {"token": "t"}}]}`,
			base64.StdEncoding.EncodeToString(chain)))
	return &calls
}

package programs

// Its module replaces one of its own parts by a folder, so go install cannot build it.
const buildClusterAPI = `mkdir -p "$0"; cd "$0"
go mod init build
go mod edit -require="$1@$2" -replace="$1/api=$1/api@$2"
CGO_ENABLED=0 go build -mod=mod -o controller "$1/bootstrap/kubeadm"
source=$(go list -m -f '{{.Dir}}' "$1")
mkdir crds
for part in core bootstrap/kubeadm controlplane/kubeadm; do
	install -m 644 "$source/$part"/config/crd/bases/*.yaml crds
done`

// ClusterAPI returns a folder with its kubeadm bootstrap controller, as controller, and with its CRDs in crds.
func ClusterAPI() (string, error) {
	const version = "v1.14.2"
	return cached("cluster-api-"+version, func(folder string) error {
		return install([]string{"sigs.k8s.io/cluster-api", version}, "sh", "-ec", buildClusterAPI, folder)
	})
}

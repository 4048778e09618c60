package preflight

import (
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"vipboot.kubevip/module/internal/settings"
)

var releaseWithoutV = regexp.MustCompile(`^\d\.\d+\.\d+$`)

func (c *checker) checkImage() {
	const text = "%s (%s) lacks its v, and kube-vip publishes no such tag. Write v%[2]s."
	repo, tag := settings.SplitImage(c.container.Image)
	switch {
	case !releaseWithoutV.MatchString(tag):
	case strings.HasPrefix(repo, settings.UpstreamRepo):
		c.refuse("tag "+tag, text, c.Settings.Name("image_tag"), tag)
	case strings.HasSuffix(path.Dir(repo), "/kube-vip"):
		c.warn(text+" Keep it only if your registry has renamed it.", c.Settings.Name("image_tag"), tag)
	}
}

// Container runtimes start nothing under this limit, and no node has this many cores.
var leastMemory, mostCPU = resource.MustParse("6Mi"), resource.MustParse("10000")

// checkResources catches a unit that is meant for the other resource, or left out.
func (c *checker) checkResources() {
	const units = "Write megabytes as 64Mi: 64m is a thousandth of 64 bytes."
	name, limits, requests := c.Settings.Name("resources"), c.container.Resources.Limits, c.container.Resources.Requests
	if limit := limits[corev1.ResourceMemory]; !limit.IsZero() && limit.Cmp(leastMemory) < 0 {
		c.refuse("memory", "%s limits the memory to %s, in which no container starts. %s", name, &limit, units)
	} else if request := requests[corev1.ResourceMemory]; !request.IsZero() && request.CmpInt64(1<<20) < 0 {
		c.warn("%s requests only %s of memory. %s", name, &request, units)
	}
	for _, cpu := range []resource.Quantity{requests[corev1.ResourceCPU], limits[corev1.ResourceCPU]} {
		if cpu.Cmp(mostCPU) > 0 {
			c.refuse("cpu", "%s asks for %s cores, so the kubelet would reject the pod. "+
				"Write a tenth of a core as 100m.", name, &cpu)
			break
		}
	}
}

package settings

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/release"
)

// UpstreamRepo is where kube-vip publishes its image.
const UpstreamRepo = "ghcr.io/kube-vip/kube-vip"

var (
	repoPattern = regexp.MustCompile(`^([\w.\[\]:-]+/)?[a-z0-9][a-z0-9._/-]*$`)
	tagPattern  = regexp.MustCompile(`^(\w[\w.-]*)?(@sha(256|512):[0-9a-f]+)?$`)
	// kubespray puts a v before kube_vip_version, even if it has one.
	doubledV = regexp.MustCompile(`^v[vV](\d)`)
)

func (o Options) defaultRepo() string {
	if o.LBFwdmethod == "masquerade" {
		return UpstreamRepo + "-iptables"
	}
	return UpstreamRepo
}

func (o Options) defaultTag() string { return "v" + o.Version }

// SplitImage parts an image into the values of image_repo and image_tag.
func SplitImage(image string) (repo, tag string) {
	directory, name := path.Split(image)
	if at := strings.IndexAny(name, ":@"); at >= 0 {
		return directory + name[:at], strings.TrimPrefix(name[at:], ":")
	}
	return image, "latest"
}

func (c *checker) checkImage() {
	repo := strings.TrimSuffix(cmp.Or(c.ImageRepo, c.defaultRepo()), "/")
	tag := strings.ReplaceAll(cmp.Or(c.ImageTag, c.defaultTag()), " ", "")
	tag = doubledV.ReplaceAllString(tag, "v$1")
	if strings.HasPrefix(tag, "sha256:") {
		repo, tag = strings.TrimSuffix(repo, "@sha256"), "@"+tag
	} else if before, found := strings.CutSuffix(repo, "@sha256"); found {
		// kubespray joins with a colon, so this is how its users pin a digest.
		repo, tag = before, "@sha256:"+tag
	}
	if bare, pinned := SplitImage(repo); strings.HasPrefix(tag, "@") && bare != repo {
		repo, tag = bare, pinned+tag
	}
	if !repoPattern.MatchString(repo) {
		c.refuse("%s is not an image name. Write it in lower case, with no scheme and no tag.", c.show("image_repo"))
	}
	if !tagPattern.MatchString(tag) && c.Given("image_tag") {
		c.refuse("%s is not a tag. Write it as v1.0.3 or v1.0.3@sha256:<digest>.", c.show("image_tag"))
	} else if !tagPattern.MatchString(tag) {
		c.refuse("%s makes no image tag. Write it as 1.0.3.", c.show("version"))
	}
	name, _, _ := strings.Cut(tag, "@")
	c.Image = repo + ":" + tag
	if name == "" {
		c.Image = repo + tag
	}
	c.findRelease(name)
}

func (c *checker) findRelease(tag string) {
	var err error
	c.Release, err = release.Parse(tag)
	if err != nil {
		c.Release = c.parseVersion("version", c.Version)
		if c.Release.IsZero() {
			// The version is refused. The newest release draws the fewest further complaints.
			c.Release = release.Version{99}
		}
		if !c.Given("version") {
			c.warn("%s names no release, so the settings are made for %s. Set %s to the image's release.",
				c.show("image_tag"), c.Release, c.Name("version"))
		}
	}
	if !c.Release.AtLeast(kubevip.Oldest) {
		c.warn("kube-vip %s is older than %s, whose settings it gets. Raise %s.",
			c.Release, kubevip.Oldest, c.Name("image_tag"))
		c.Release = kubevip.Oldest
	}
	// kubespray passes these two to any release, and such a cluster works.
	c.needRelease(false, c.CPDetect, "cp_detect", kubevip.Env["cp_detect"].ReadBy)
	c.needRelease(false, c.DNSMode != "first", "dns_mode", kubevip.Env["dns_mode"].ReadBy)
	c.needRelease(true, c.HealthCheckPort != 0, "health_check_port", kubevip.Env["health_check_port"].ReadBy)
	c.needRelease(true, c.APICheckAddress != "", "control_plane_health_check_address",
		kubevip.Env["control_plane_health_check_address"].ReadBy)
}

func (c *checker) needRelease(fatal, used bool, option string, span release.Span) {
	if used && !span.Has(c.Release) {
		c.refuseOrWarn(fatal, "%s needs kube-vip %s here, and the image is %s. "+
			"Use a newer image or change the setting.", c.show(option), span.From, c.Release)
	}
}

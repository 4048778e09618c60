package units

import (
	"cmp"
	"slices"
	"time"

	"gopkg.in/yaml.v3"
)

type priorityGroup struct {
	Priority int64 `yaml:"priority"`
	Seconds  int64 `yaml:"shutdownGracePeriodSeconds"`
}

// TimeForPod is how long a kubelet with that configuration waits at a shutdown for a pod without priority.
// It is not limited if the kubelet has no graceful shutdown, or if that cannot be read.
func TimeForPod(kubeletConfig []byte) (wait time.Duration, limited bool) {
	var config struct {
		All      time.Duration   `yaml:"shutdownGracePeriod"`
		Critical time.Duration   `yaml:"shutdownGracePeriodCriticalPods"`
		Groups   []priorityGroup `yaml:"shutdownGracePeriodByPodPriority"`
	}
	if yaml.Unmarshal(kubeletConfig, &config) != nil {
		return 0, false
	} else if len(config.Groups) == 0 {
		return config.All - config.Critical, config.All > 0
	}
	// A pod is in the highest group that its priority reaches, or else in the lowest.
	slices.SortFunc(config.Groups, func(a, b priorityGroup) int { return cmp.Compare(a.Priority, b.Priority) })
	own := config.Groups[0]
	for _, group := range config.Groups {
		if group.Priority <= 0 {
			own = group
		}
	}
	return time.Duration(own.Seconds) * time.Second, true
}

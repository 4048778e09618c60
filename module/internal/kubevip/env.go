package kubevip

import "vipboot.kubevip/module/internal/release"

// Kind is how kube-vip parses a variable. A value that does not parse stops the start.
type Kind int

// The kinds of variable.
const (
	Text Kind = iota
	Bool
	Int32
	Uint16
	Uint32
	JSON
)

// Variable is one environment variable of kube-vip.
type Variable struct {
	Kind   Kind
	ReadBy release.Span
}

// Env is every variable that kube-vip reads, by its case-sensitive name.
var Env = map[string]Variable{
	"address":                            {Text, always},
	"annotation":                         {Text, always},
	"backend_health_check_interval":      {Int32, from(0, 8, 0)},
	"bgp_as":                             {Uint32, always},
	"bgp_attach_ip_to_interface":         {Bool, from(1, 2, 2)},
	"bgp_enable":                         {Bool, always},
	"bgp_hold_time":                      {Uint32, from(0, 7, 0)},
	"bgp_keepalive_interval":             {Uint32, from(0, 7, 0)},
	"bgp_multihop":                       {Bool, always},
	"bgp_peeraddress":                    {Text, always},
	"bgp_peeras":                         {Uint32, always},
	"bgp_peerpass":                       {Text, always},
	"bgp_peers":                          {Text, always},
	"bgp_routerid":                       {Text, always},
	"bgp_routerinterface":                {Text, always},
	"bgp_sourceif":                       {Text, always},
	"bgp_sourceip":                       {Text, always},
	"config_file":                        {Text, from(1, 0, 1)},
	"control_plane_health_check_address": {Text, from(1, 2, 0)},
	"control_plane_health_check_ca_path": {Text, from(1, 2, 0)},
	"control_plane_health_check_failure_threshold": {Int32, from(1, 2, 0)},
	"control_plane_health_check_period_seconds":    {Int32, from(1, 2, 0)},
	"control_plane_health_check_timeout_seconds":   {Int32, from(1, 2, 0)},
	"cp_detect":                          {Bool, from(0, 7, 0)},
	"cp_enable":                          {Bool, always},
	"cp_namespace":                       {Text, always},
	"dhcp_backoff_attempts":              {Int32, from(1, 0, 4)},
	"dhcp_mode":                          {Text, from(1, 0, 3)},
	"disable_service_updates":            {Bool, from(0, 7, 0)},
	"dns_mode":                           {Text, from(0, 7, 0)},
	"EGRESS_CLEAN":                       {Bool, always},
	"egress_clean":                       {Bool, from(1, 0, 0)},
	"egress_enableinternalsnat":          {Bool, from(1, 2, 2)},
	"egress_podcidr":                     {Text, always},
	"egress_servicecidr":                 {Text, always},
	"egress_withnftables":                {Bool, always},
	"enable_endpoints":                   {Bool, from(1, 0, 0)},
	"enable_endpointslices":              {Bool, until(from(0, 7, 0), 1, 0, 0)},
	"enable_node_labeling":               {Bool, always},
	"enable_service_security":            {Bool, always},
	"enable_upnp":                        {Bool, from(1, 0, 0)},
	"enableUPNP":                         {Bool, until(always, 1, 0, 0)},
	"health_check_port":                  {Int32, from(0, 8, 10)},
	"INSTANCE_NAME":                      {Text, from(1, 2, 2)},
	"instance_name":                      {Text, from(1, 2, 2)},
	"iptables_backend":                   {Text, from(0, 8, 0)},
	"k8s_config_file":                    {Text, from(0, 7, 0)},
	"kubernetes_addr":                    {Text, from(0, 8, 0)},
	"lb_class_legacy_handling":           {Bool, from(0, 8, 1)},
	"lb_class_name":                      {Text, always},
	"lb_class_only":                      {Bool, always},
	"lb_enable":                          {Bool, always},
	"lb_fwdmethod":                       {Text, always},
	"lb_port":                            {Uint16, always},
	"mirror_dest_interface":              {Text, from(0, 8, 0)},
	"mpbgp_ipv4":                         {Text, from(0, 8, 10)},
	"mpbgp_ipv6":                         {Text, from(0, 8, 10)},
	"mpbgp_nexthop":                      {Text, from(0, 8, 10)},
	"per_service_election_on_demand":     {Bool, from(1, 2, 2)},
	"port":                               {Uint16, always},
	"prometheus_server":                  {Text, always},
	"provider_config":                    {Text, until(always, 0, 9, 0)},
	"svc_election":                       {Bool, always},
	"svc_enable":                         {Bool, always},
	"svc_leasename":                      {Text, always},
	"svc_namespace":                      {Text, always},
	"vip_address":                        {Text, always},
	"vip_allow_interface_not_up":         {Bool, from(1, 2, 2)},
	"vip_arp":                            {Bool, always},
	"vip_arpRate":                        {Int32, always},
	"vip_cidr":                           {Text, until(always, 0, 9, 0)},
	"vip_cleanroutingtable":              {Bool, from(0, 7, 1)},
	"vip_configmap":                      {Text, always},
	"vip_ddns":                           {Bool, always},
	"vip_interface":                      {Text, always},
	"vip_interfaceloglobal":              {Bool, from(0, 8, 4)},
	"vip_leaderelection":                 {Bool, always},
	"vip_leaseannotations":               {JSON, always},
	"vip_leaseduration":                  {Int32, always},
	"vip_leasename":                      {Text, always},
	"vip_loglevel":                       {Int32, always},
	"vip_loseleadership":                 {Bool, from(1, 2, 2)},
	"vip_loseleadership_timeout_seconds": {Int32, from(1, 2, 2)},
	"vip_nodename":                       {Text, from(0, 8, 0)},
	"vip_packet":                         {Bool, until(always, 0, 9, 0)},
	"vip_packetproject":                  {Text, until(always, 0, 9, 0)},
	"vip_packetprojectid":                {Text, until(always, 0, 9, 0)},
	"vip_preserve_on_leadership_loss":    {Bool, from(1, 0, 2)},
	"vip_renewdeadline":                  {Int32, always},
	"vip_retryperiod":                    {Int32, always},
	"vip_routingprotocol":                {Int32, from(0, 7, 1)},
	"vip_routingtable":                   {Bool, always},
	"vip_routingtableid":                 {Uint32, always},
	"vip_routingtabletype":               {Int32, always},
	"vip_servicesinterface":              {Text, always},
	"vip_singlenode":                     {Bool, always},
	"vip_skipdad":                        {Bool, from(1, 2, 3)},
	"vip_startleader":                    {Bool, always},
	"vip_subnet":                         {Text, always},
	"vip_wireguard":                      {Bool, always},
	"zebra_enable":                       {Bool, from(1, 0, 0)},
	"zebra_software_name":                {Text, from(1, 0, 0)},
	"zebra_url":                          {Text, from(1, 0, 0)},
	"zebra_version":                      {Uint32, from(1, 0, 0)},
}

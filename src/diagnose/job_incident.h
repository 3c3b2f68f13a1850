#pragma once

#include "diagnose/job_hosts.h"

namespace backstay {

// For a failure that no host's own logs explain.
Incident make_job_incident(const JobCase& job, const JobVerdict& verdict);

// Adds a job's side to the incident of the fault that ended it.
void add_job(const JobCase& job, const JobVerdict& verdict, const HostFault& fault, Incident& incident);

// Makes an incident that only followed from another part of it.
void absorb(const Incident& echo, Incident& incident);

}  // namespace backstay

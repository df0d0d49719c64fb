-- Jobs are listed, and never run.
create schema if not exists cron;
create table cron.job (
  jobid bigserial primary key, schedule text, command text, nodename text, nodeport integer, database text,
  username text, active boolean default true, jobname text unique
);
create table cron.job_run_details (
  jobid bigint, runid bigserial primary key, job_pid integer, database text, username text, command text, status text,
  return_message text, start_time timestamptz, end_time timestamptz
);
create function cron.schedule(job_name text, schedule text, command text) returns bigint language sql as $$
  insert into cron.job (jobname, schedule, command) values ($1, $2, $3)
  on conflict (jobname) do update set schedule = $2, command = $3 returning jobid
$$;
create function cron.schedule(schedule text, command text) returns bigint language sql
  as 'select cron.schedule(null, $1, $2)';
create function cron.unschedule(job_name text) returns boolean language sql
  as 'delete from cron.job where jobname = $1; select true';
create function cron.unschedule(job_id bigint) returns boolean language sql
  as 'delete from cron.job where jobid = $1; select true';
create function cron.alter_job(
  job_id bigint, schedule text default null, command text default null, database text default null,
  username text default null, active boolean default null
) returns void language sql as 'select';

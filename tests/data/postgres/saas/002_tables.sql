create type public.org_role as enum ('viewer', 'member', 'admin', 'owner');
create type public.task_status as enum ('todo', 'doing', 'done');
create domain public.slug as text check (value ~ '^[a-z][a-z0-9-]{2,39}$');
create domain public.email as text check (value ~ '^[^@ ]+@[^@ ]+$');

create table public.plans (
  code text primary key,
  seat_limit int not null check (seat_limit > 0),
  monthly_cents int not null check (monthly_cents >= 0)
);
alter table public.plans enable row level security;

insert into public.plans values ('free', 3, 0), ('team', 50, 4900);

create table public.organizations (
  id uuid primary key default gen_random_uuid(),
  name text not null,
  slug public.slug not null unique,
  settings jsonb not null default '{}' check (jsonb_typeof(settings) = 'object'),
  created_at timestamptz not null default now()
);
alter table public.organizations enable row level security;

create table public.memberships (
  org_id uuid not null references public.organizations on delete cascade,
  user_id uuid not null references public.profiles on delete cascade,
  role public.org_role not null default 'member',
  primary key (org_id, user_id)
);
alter table public.memberships enable row level security;

create table public.subscriptions (
  org_id uuid not null references public.organizations on delete cascade primary key,
  plan text not null default 'free' references public.plans,
  stripe_customer text unique,
  renews_on date
);
alter table public.subscriptions enable row level security;

create table public.invitations (
  id uuid primary key default gen_random_uuid(),
  org_id uuid not null references public.organizations on delete cascade,
  email public.email not null,
  role public.org_role not null default 'member' check (role <> 'owner'),
  token uuid not null unique default gen_random_uuid(),
  expires_at timestamptz not null default now() + interval '7 days',
  accepted_at timestamptz
);
alter table public.invitations enable row level security;

create table public.projects (
  id uuid primary key default gen_random_uuid(),
  org_id uuid not null references public.organizations on delete cascade,
  key text not null check (key ~ '^[A-Z]{2,5}$'),
  name text not null,
  unique (org_id, key),
  unique (org_id, id)
);
alter table public.projects enable row level security;

create table public.tasks (
  id bigint generated always as identity primary key,
  org_id uuid not null references public.organizations on delete cascade,
  project_id uuid not null,
  title text not null,
  status public.task_status not null default 'todo',
  priority smallint not null default 3 check (priority between 1 and 5),
  assignee_id uuid,
  created_by uuid not null default auth.uid() references public.profiles,
  unique (org_id, id),
  foreign key (org_id, project_id) references public.projects (org_id, id) on delete cascade,
  foreign key (org_id, assignee_id) references public.memberships on delete set null (assignee_id)
);
alter table public.tasks enable row level security;

create table public.labels (
  id serial primary key,
  org_id uuid not null references public.organizations on delete cascade,
  name text not null,
  colour char(7) not null default '#888888' check (colour ~ '^#[0-9a-f]{6}$'),
  unique (org_id, id)
);
alter table public.labels enable row level security;

create table public.task_labels (
  org_id uuid not null,
  task_id bigint not null,
  label_id int not null,
  primary key (task_id, label_id),
  foreign key (org_id, task_id) references public.tasks (org_id, id) on delete cascade,
  foreign key (org_id, label_id) references public.labels (org_id, id) on delete cascade
);
alter table public.task_labels enable row level security;

create table public.comments (
  id bigint generated always as identity primary key,
  org_id uuid not null,
  task_id bigint not null,
  author_id uuid not null default auth.uid() references public.profiles,
  body text not null check (length(body) between 1 and 5000),
  created_at timestamptz not null default now(),
  foreign key (org_id, task_id) references public.tasks (org_id, id) on delete cascade
);
alter table public.comments enable row level security;

create table public.audit_log (
  id bigint generated always as identity primary key,
  org_id uuid not null,
  actor_id uuid,
  action text not null,
  detail jsonb not null,
  created_at timestamptz not null default now()
);
alter table public.audit_log enable row level security;

create table private.api_keys (
  id uuid primary key default gen_random_uuid(),
  org_id uuid not null references public.organizations on delete cascade,
  name text not null,
  digest bytea not null unique
);
alter table private.api_keys enable row level security;


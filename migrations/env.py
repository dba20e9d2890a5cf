"""Alembic's entry point. pixsift.db.schema runs it, inside a transaction of its own."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
